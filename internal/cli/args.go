package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// stringMapper keeps an argument's bytes. The parser's own replaces those that
// are not UTF-8, which would name another lock or another file.
var stringMapper = kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	if err == nil {
		target.SetString(fmt.Sprint(token.Value))
	}
	return err
})

// commandFirst rewrites what people type from habit into what the parser takes:
// --version, help, help COMMAND, and flags before the command.
func commandFirst(model *kong.Application, args []string) []string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case arg == "--version" || arg == "-V" || arg == "-v":
			return []string{"version"}
		case arg == "help":
			topic := slices.DeleteFunc(slices.Clone(args[i+1:]), func(word string) bool { return word == "help" })
			return append(topic, "--help")
		case !strings.HasPrefix(arg, "-"):
			return slices.Concat([]string{arg}, args[:i], args[i+1:])
		case takesValue(model, arg):
			i++
		}
	}
	if len(args) == 0 {
		return []string{"--help"}
	}
	return args
}

// takesValue reports whether arg is a flag of some command that the next argument belongs to.
func takesValue(model *kong.Application, arg string) bool {
	return slices.ContainsFunc(model.Children, func(command *kong.Node) bool {
		return slices.ContainsFunc(command.Flags, func(flag *kong.Flag) bool { return arg == "--"+flag.Name && !flag.IsBool() })
	})
}
