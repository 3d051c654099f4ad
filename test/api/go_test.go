package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// goAPI describes the packages that other modules can import.
func goAPI(t *testing.T) (api []string) {
	paths := strings.Fields(run(t, "go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, module+"/..."))
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "/internal/") })
	exports := map[string]string{}
	for _, line := range lines(run(t, append([]string{"go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	// An internal type may move, so it goes by the name of its alias.
	public := map[string]string{}
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		check(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				api = append(api, describe(object)...)
				if alias, ok := object.Type().(*types.Alias); ok && alias.Obj() == object {
					public[spell(alias.Rhs())] = spell(alias)
				}
			}
		}
	}
	for i, line := range api {
		api[i] = "go " + internalName.ReplaceAllStringFunc(line, func(name string) string {
			if public[name] == "" {
				t.Errorf("%s shows %s, which users cannot name", line, name)
			}
			return public[name]
		})
	}
	return api
}

var internalName = regexp.MustCompile(`internal/[\w/]+\.\w+`)

func spell(typ types.Type) string {
	return types.TypeString(typ, func(pkg *types.Package) string {
		if pkg.Path() == module {
			return pkg.Name()
		}
		return strings.TrimPrefix(pkg.Path(), module+"/")
	})
}

func describe(object types.Object) []string {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + spell(object.Type())}
	case *types.Func:
		return []string{name + " " + signature(object.Signature())}
	}
	return describeType(name, types.Unalias(object.Type()))
}

func describeType(name string, typ types.Type) (api []string) {
	head := name + " type"
	if named, ok := typ.(*types.Named); ok {
		head += typeParameters(named.TypeParams())
	}
	if fields, ok := typ.Underlying().(*types.Struct); ok {
		api = append(api, head+" struct")
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				kind := map[bool]string{false: "field", true: "embedded"}[field.Embedded()]
				api = append(api, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s %s", name, field.Name(), kind, spell(field.Type()), fields.Tag(i))))
			}
		}
	} else if methods, ok := typ.Underlying().(*types.Interface); ok && isSealed(methods) {
		api = append(api, head+" sealed interface")
		for f := range methods.Methods() {
			if f.Exported() {
				api = append(api, fmt.Sprintf("%s.%s method %s", name, f.Name(), signature(f.Signature())))
			}
		}
	} else {
		api = append(api, head+" "+spell(typ.Underlying())) // whole, since even a new method of an interface is a break
	}
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if f := method.Obj(); f.Exported() {
			receiver := "value"
			if types.NewMethodSet(typ).Lookup(f.Pkg(), f.Name()) == nil {
				receiver = "pointer"
			}
			api = append(api, fmt.Sprintf("%s.%s %s %s", name, f.Name(), receiver, signature(method.Type().(*types.Signature))))
		}
	}
	return api
}

// isSealed reports whether only its own package can implement an interface, which may then gain methods.
func isSealed(i *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(i.Methods()), func(f *types.Func) bool { return !f.Exported() })
}

// signature leaves out the names of parameters, which no caller depends on.
func signature(s *types.Signature) string {
	list := func(tuple *types.Tuple, variadic bool) string {
		var all []string
		for v := range tuple.Variables() {
			all = append(all, spell(v.Type()))
		}
		if last := len(all) - 1; variadic {
			all[last] = "..." + strings.TrimPrefix(all[last], "[]")
		}
		return "(" + strings.Join(all, ", ") + ")"
	}
	return "func" + typeParameters(s.TypeParams()) + list(s.Params(), s.Variadic()) + strings.TrimSuffix(" "+list(s.Results(), false), " ()")
}

func typeParameters(list *types.TypeParamList) string {
	var all []string
	for p := range list.TypeParams() {
		all = append(all, spell(p)+" "+spell(p.Constraint().Underlying()))
	}
	if all == nil {
		return ""
	}
	return "[" + strings.Join(all, ", ") + "]"
}
