package results

import _ "embed"

// TableHTML defines the template "table", which draws a [Table]. A page's own text comes before it.
//
//go:embed table.html
var TableHTML string
