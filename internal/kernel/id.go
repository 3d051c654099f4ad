package kernel

import (
	"strings"

	"github.com/tutti/tutti/internal/fault"
)

// ID returns one number for an operation and a type. It is 0 for a user's function of an opaque type.
func ID(op Op, t Type) uint16 { return uint16(op) | uint16(t)<<8 }

// SplitID undoes [ID].
func SplitID(id uint16) (Op, Type) { return Op(id), Type(id >> 8) }

// Parse reads the names of an operation and a type for which [Lookup] has a kernel.
func Parse(operation, element string) (Op, Type, error) {
	var types, ops []string
	for t := Bool; t <= Complex128; t++ {
		if types = append(types, t.String()); t.String() != element {
			continue
		}
		for op := Sum; op < MinLoc; op++ {
			if Lookup(t, op) == nil {
				continue
			}
			if ops = append(ops, op.String()); op.String() == operation {
				return op, t, nil
			}
		}
		return 0, 0, fault.Argument("%v has no operation %q; choose from %s", t, operation, strings.Join(ops, ", "))
	}
	return 0, 0, fault.Argument("%q is no type of element; choose from %s", element, strings.Join(types, ", "))
}
