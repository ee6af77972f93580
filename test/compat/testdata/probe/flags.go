package main

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// probed is the surface of surface_test.go.
type probed struct{ Offers, Demands map[string]string }

func probeCommands(root *kong.Node) probed {
	p := probed{map[string]string{}, map[string]string{}}
	p.command(root.Name, root)
	return p
}

func (p probed) command(path string, node *kong.Node) {
	command := "command " + path
	p.Offers[command] = ""
	for _, alias := range node.Aliases {
		p.Offers[command+": alias "+alias] = ""
	}
	if node.DefaultCmd != nil {
		p.Offers[command+": default command"] = node.DefaultCmd.Name
	}
	for i, arg := range node.Positional {
		p.value(command, "argument "+strconv.Itoa(i+1)+" of "+path, arg)
	}
	for _, group := range node.AllFlags(false) {
		for _, f := range group {
			for _, name := range append([]string{f.Name}, f.Aliases...) {
				p.flag(command, "flag --"+name+" of "+path, f)
			}
			for _, variable := range f.Envs {
				if variable != "-" {
					p.Offers["variable "+variable+" of "+path] = ""
					p.Offers["variable "+variable+" of "+path+": sets --"+f.Name] = ""
				}
			}
		}
	}
	for _, child := range node.Children {
		p.command(path+" "+child.Name, child)
	}
}

func (p probed) flag(command, flag string, f *kong.Flag) {
	p.value(command, flag, f.Value)
	if f.Short != 0 {
		p.Offers[flag+": short form"] = string(f.Short)
	}
	if f.Tag.Negatable != "" {
		p.Offers[flag+": negation"] = f.Tag.Negatable
	}
	if f.IsSlice() {
		p.Offers[flag+": separator"] = strconv.QuoteRune(f.Tag.Sep)
	}
}

func (p probed) value(command, name string, v *kong.Value) {
	p.Offers[name] = ""
	p.Offers[name+": type"] = v.Target.Type().String()
	p.Offers[name+": default"] = v.Default
	if v.Required {
		p.Demands[name+": required"] = command
	}
	if choices := v.Tag.Get("choices") + v.Enum; choices != "" {
		p.Demands[name+": limited to choices"] = name
		for choice := range strings.SplitSeq(choices, ",") {
			p.Offers[name+": choice "+choice] = ""
		}
	}
}

func (p probed) printAndExit() {
	if err := json.NewEncoder(os.Stdout).Encode(p); err != nil {
		panic(err)
	}
	os.Exit(0)
}
