//go:build compat

package compat

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const chartDir = "charts/external-dns-route53-webhook"

// controllerTag is the one default that a release is meant to move.
const controllerTag = ".image.tag"

type object = map[string]any

func TestChartValuesAreKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		requireNamed(t, release, chartChanges(t, release, today))
	})
}

func chartChanges(t *testing.T, old, next *tree) []change {
	read := func(tr *tree, name string) object {
		text, err := os.ReadFile(filepath.Join(tr.dir, chartDir, name))
		require.NoError(t, err)
		return parse(t, string(text))
	}
	return append(defaultChanges("", read(old, "values.yaml"), read(next, "values.yaml")),
		schemaChanges(t, read(old, "values.schema.json"), read(next, "values.schema.json"))...)
}

func parse(t *testing.T, text string) (o object) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &o))
	return o
}

// valueChange takes a path like ".job.id".
func valueChange(path, what, now string) change {
	return change{"chart value " + path + ": " + what, []string{strings.TrimPrefix(path, ".")}, now}
}

// spell writes a value as a flag takes it.
func spell(value any) string {
	var items []string
	for _, item := range list(value) {
		items = append(items, fmt.Sprint(item))
	}
	return "`" + strings.Join(items, ",") + "`"
}

func defaultChanges(path string, old, next object) (changes []change) {
	for _, key := range slices.Sorted(maps.Keys(old)) {
		path := path + "." + key
		now, kept := next[key]
		oldTable, wasTable := old[key].(object)
		nextTable, isTable := now.(object)
		switch {
		case !kept:
			changes = append(changes, valueChange(path, "removed", "removed"))
		case wasTable && isTable:
			changes = append(changes, defaultChanges(path, oldTable, nextTable)...)
		case !reflect.DeepEqual(old[key], now) && path != controllerTag:
			changes = append(changes, valueChange(path, fmt.Sprintf("default changed from %v to %v", old[key], now), spell(now)))
		}
	}
	return changes
}

// schemaChanges says where the next schema may refuse values that the old one took.
// Where that cannot be decided, as for a pattern, any change but a further alternative counts.
func schemaChanges(t *testing.T, old, next object) []change {
	c := &schemas{t: t, old: old, next: next}
	c.compare("", old, next)
	return c.changes
}

type schemas struct {
	t         *testing.T
	old, next object
	changes   []change
}

func (c *schemas) compare(path string, was, is any) {
	if is == false && was != false {
		c.changes = append(c.changes, valueChange(path, "refused by the schema", "removed"))
	}
	if was == false || is == false {
		return
	}
	old, next := c.resolve(c.old, was), c.resolve(c.next, is)
	for _, keyword := range slices.Sorted(maps.Keys(next)) {
		before, now := old[keyword], next[keyword]
		kept := true
		if !concerns(keyword, old) {
			continue
		}
		switch keyword {
		case "$schema", "definitions", "title", "description", "default", "examples", "properties", "additionalProperties":
		case "items", "propertyNames":
			c.compare(path+"["+keyword+"]", before, now)
		case "allOf":
			if kept = len(list(before)) >= len(list(now)); kept {
				for i, part := range list(now) {
					c.compare(path, list(before)[i], part)
				}
			}
		case "type", "enum":
			kept = before != nil && includes(now, before) || keyword == "type" && onlyStrings(old["enum"]) && includes(now, "string")
		case "required": // even with a default, which helm upgrade --reuse-values does not add
			kept = includes(before, now)
		case "minimum", "exclusiveMinimum", "minLength", "minItems":
			kept = before != nil && now.(float64) <= before.(float64)
		case "maximum", "exclusiveMaximum", "maxLength", "maxItems":
			kept = before != nil && now.(float64) >= before.(float64)
		case "pattern":
			was, _ := before.(string)
			kept = before == now || was != "" && strings.HasPrefix(now.(string), was+"|")
		default:
			kept = reflect.DeepEqual(before, now)
		}
		if !kept {
			what := fmt.Sprintf("%s changed from %v to %v", keyword, before, now)
			c.changes = append(c.changes, valueChange(path, what, keyword+" changed"))
		}
	}
	names := object{}
	for _, schema := range []object{old, next} {
		listed, _ := schema["properties"].(object)
		maps.Copy(names, listed)
	}
	for _, name := range append(slices.Sorted(maps.Keys(names)), "*") {
		if now := property(next, name); now != nil {
			c.compare(path+"."+name, property(old, name), now)
		}
	}
}

// concerns reports whether a keyword can refuse a value of a type that the schema takes.
func concerns(keyword string, schema object) bool {
	takes := func(name string) bool { return schema["type"] == nil || includes(schema["type"], name) }
	switch keyword {
	case "pattern", "minLength", "maxLength":
		return takes("string")
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return takes("integer") || takes("number")
	}
	return true
}

// resolve follows references. A schema that is missing, or true, takes anything.
func (c *schemas) resolve(root object, schema any) object {
	o, _ := schema.(object)
	ref, ok := o["$ref"].(string)
	if !ok {
		return o
	}
	definitions, _ := root["definitions"].(object)
	name := strings.TrimPrefix(ref, "#/definitions/")
	require.Contains(c.t, definitions, name)
	return c.resolve(root, definitions[name])
}

func property(schema object, name string) any {
	if listed, _ := schema["properties"].(object); listed[name] != nil {
		return listed[name]
	}
	return schema["additionalProperties"]
}

func list(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}

func onlyStrings(enum any) bool {
	return enum != nil && !slices.ContainsFunc(list(enum), func(v any) bool {
		_, ok := v.(string)
		return !ok
	})
}

func includes(all, some any) bool {
	return !slices.ContainsFunc(list(some), func(v any) bool { return !slices.Contains(list(all), v) })
}

func TestWhatBreaksASchema(t *testing.T) {
	for _, c := range []struct {
		old, next string
		breaks    bool
	}{
		{`{additionalProperties: false}`, `{additionalProperties: false, properties: {a: {type: string}}}`, false},
		{`{additionalProperties: false, properties: {a: {}}}`, `{additionalProperties: false}`, true},
		{`{}`, `{additionalProperties: false}`, true},
		{`{}`, `{properties: {a: {type: string}}}`, true},
		{`{type: string}`, `{type: [string, "null"]}`, false},
		{`{type: [string, "null"]}`, `{type: string}`, true},
		{`{enum: [a]}`, `{enum: [a, b]}`, false},
		{`{enum: [a, null]}`, `{enum: [a]}`, true},
		{`{}`, `{enum: [a]}`, true},
		{`{required: [a, b]}`, `{required: [a]}`, false},
		{`{required: [a]}`, `{required: [a, b]}`, true},
		{`{minimum: 1, maximum: 5}`, `{minimum: 0, maximum: 6}`, false},
		{`{minimum: 1}`, `{minimum: 2}`, true},
		{`{maximum: 5}`, `{maximum: 4}`, true},
		{`{pattern: a}`, `{description: b}`, false},
		{`{pattern: a}`, `{pattern: a|b}`, false},
		{`{pattern: a}`, `{pattern: ab}`, true},
		{`{type: integer}`, `{type: [integer, string], pattern: a}`, false},
		{`{type: [integer, string]}`, `{type: [integer, string], pattern: a}`, true},
		{`{type: string}`, `{type: [integer, string], maximum: 0}`, false},
		{`{type: number}`, `{type: number, maximum: 0}`, true},
		{`{enum: [a]}`, `{type: string}`, false},
		{`{enum: [a, null]}`, `{type: string}`, true},
		{`{items: {pattern: a}}`, `{items: {pattern: b}}`, true},
		{`{allOf: [{type: string}]}`, `{allOf: [{type: integer}]}`, true},
		{`{allOf: [{}]}`, `{allOf: [{}, {type: string}]}`, true},
		{`{type: string}`, `{$ref: "#/definitions/a", definitions: {a: {type: string}}}`, false},
		{`{type: string}`, `{$ref: "#/definitions/a", definitions: {a: {type: integer}}}`, true},
	} {
		breaks := schemaChanges(t, parse(t, c.old), parse(t, c.next))
		require.Equal(t, c.breaks, len(breaks) > 0, "%s to %s: %v", c.old, c.next, breaks)
	}
}
