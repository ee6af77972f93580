//go:build compat

package compat

import (
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func TestTheGoAPIIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		requireNone(t, apiBreaks(t, release, today))
	})
}

func apiBreaks(t *testing.T, old, next *tree) []string {
	var breaks []string
	for _, change := range apidiff.Changes(loadAPI(t, old), loadAPI(t, next)).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	return breaks
}

// loadAPI returns a module as one package, whose names look like Set[pkg/record].
//
// Within a package, apidiff follows an alias, and lets a type that callers cannot
// name change its name, as long as their fields and methods stay. Between packages
// it only compares names. In one package, a type may therefore move and leave an
// alias behind, and an internal type is treated as an unexported one is.
func loadAPI(t *testing.T, tr *tree) *types.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{
		Dir: tr.dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule, BuildFlags: []string{"-buildvcs=false"},
	}, "./...")
	require.NoError(t, err)
	merged := types.NewPackage("", "merged")
	for _, p := range loaded {
		require.Empty(t, p.Errors, p.PkgPath)
		path := strings.TrimPrefix(p.PkgPath, p.Module.Path+"/")
		importable := p.Name != "main" && !slices.Contains(strings.Split(path, "/"), "internal")
		for _, name := range p.Types.Scope().Names() {
			if object := move(p.Types.Scope().Lookup(name), merged, name+"["+path+"]"); importable {
				merged.Scope().Insert(object)
			}
		}
	}
	require.NotZero(t, merged.Scope().Len(), "no package was found in %s", tr.dir)
	return merged
}

func move(object types.Object, to *types.Package, name string) types.Object {
	switch o := object.(type) {
	case *types.TypeName:
		*o = *types.NewTypeName(o.Pos(), to, name, o.Type()) // in place, because the type points at it
		return o
	case *types.Const:
		return types.NewConst(o.Pos(), to, name, o.Type(), o.Val())
	case *types.Func:
		return types.NewFunc(o.Pos(), to, name, o.Signature())
	}
	return types.NewVar(object.Pos(), to, name, object.Type())
}

func TestWhatBreaksAGoAPI(t *testing.T) {
	const (
		hold    = "type Hold struct{ ID string }; func (Hold) Size() int { return 0 }"
		gauges  = "type Gauges struct{ Up int }"
		aliased = `import "m/guard"; type Hold = guard.Hold`
	)
	module := func(changes map[string]string) *tree {
		files := map[string]string{
			"provider":         hold,
			"api":              `import ("m/internal/metrics"; "m/provider"); type Server struct{ Gauges *metrics.Gauges; Hold provider.Hold }`,
			"internal/metrics": gauges + "; func New() {}",
			"sim":              "const Limit = 1; func Start() {}; type Clock interface{ Now() int }",
		}
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module m\ngo 1.26\n"), 0o600))
		for path, text := range changes {
			files[path] = text
		}
		for path, text := range files {
			if text != "" {
				require.NoError(t, os.MkdirAll(filepath.Join(dir, path), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(dir, path, "x.go"), []byte("package "+filepath.Base(path)+"; "+text), 0o600))
			}
		}
		return &tree{dir: dir}
	}
	const public = `import ("m/metrics"; "m/provider"); type Server struct{ Gauges *metrics.Gauges; Hold provider.Hold }`
	for _, c := range []struct {
		name    string
		changes map[string]string
		broken  string
	}{
		{"additions", map[string]string{"provider": hold + "; func (Hold) More() {}; var More int", "more": "func More() {}"}, ""},
		{"a type moves and leaves an alias", map[string]string{"provider": aliased, "guard": hold}, ""},
		{"an internal type becomes public", map[string]string{"api": public, "metrics": gauges, "internal/metrics": ""}, ""},
		{"an internal function goes", map[string]string{"internal/metrics": gauges}, ""},

		{"a package goes", map[string]string{"sim": ""}, "Start[sim]: removed"},
		{"a constant changes", map[string]string{"sim": "const Limit = 2"}, "Limit[sim]: value changed"},
		{"a function gains a parameter", map[string]string{"sim": "func Start(int) {}"}, "Start[sim]: changed"},
		{"an interface gains a method", map[string]string{"sim": "type Clock interface{ Now() int; Stop() }"}, "Clock[sim].Stop: added"},
		{"a moved type loses a field", map[string]string{"provider": aliased, "guard": strings.Replace(hold, "ID", "id", 1)}, "Hold[provider].ID: removed"},
		{"a moved type loses a method", map[string]string{"provider": aliased, "guard": "type Hold struct{ ID string }"}, "Hold[provider].Size: removed"},
		{"a field takes a copy of its type", map[string]string{"guard": hold, "api": `import ("m/internal/metrics"; "m/guard"); type Server struct{ Gauges *metrics.Gauges; Hold guard.Hold }`}, "changed from Hold[provider] to Hold[guard]"},
		{"a field of an internal type goes", map[string]string{"api": `import "m/provider"; type Server struct{ Hold provider.Hold }`}, "Server[api].Gauges: removed"},
		{"an internal type loses what callers could read", map[string]string{"api": public, "metrics": "type Gauges struct{}"}, "Gauges[internal/metrics].Up: removed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if breaks := apiBreaks(t, module(nil), module(c.changes)); c.broken == "" {
				requireNone(t, breaks)
			} else {
				require.Contains(t, strings.Join(breaks, "\n"), c.broken)
			}
		})
	}
}
