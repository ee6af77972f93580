package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

// EnvPrefix starts the name of every flag's variable.
const EnvPrefix = "EXTERNAL_DNS"

// noText stands for an empty value in a list, which a variable cannot hold otherwise.
const noText = `""`

var leadingZeros = regexp.MustCompile(`^([+-]?)0[0_]*(\d)`)

// Decimals makes a parser read 050 as 50, which kong by itself reads as octal.
func Decimals() kong.Option {
	mapper := kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("int")
		if err != nil {
			return err
		}
		text := strings.TrimSpace(token.String())
		n, err := strconv.ParseInt(leadingZeros.ReplaceAllString(text, "$1$2"), 0, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("expected a whole number but got %q", text)
		}
		target.SetInt(n)
		return nil
	})
	return kong.OptionFunc(func(k *kong.Kong) error {
		return errors.Join(kong.TypeMapper(reflect.TypeFor[int](), mapper).Apply(k),
			kong.TypeMapper(reflect.TypeFor[int64](), mapper).Apply(k))
	})
}

// Tidy accepts the flags of the chosen command as people type them: it trims
// spaces, splits lists at newlines as external-dns does, and folds the case of a choice.
func Tidy(ctx *kong.Context) error {
	for _, flag := range ctx.Flags() {
		switch value := flag.Target.Interface().(type) {
		case string:
			if flag.Name != "txt-encrypt-aes-key" { // any 32 bytes are a key
				value = strings.TrimSpace(value)
			}
			if choices := flag.Tag.Get("choices"); choices != "" {
				value = strings.ToLower(value)
				if value == "" {
					value = flag.Default
				} else if !slices.Contains(strings.Split(choices, ","), value) {
					return fmt.Errorf("--%s is %q; use one of: %s", flag.Name, value,
						strings.ReplaceAll(choices, ",", ", "))
				}
			}
			flag.Target.SetString(value)
		case []string:
			var items []string
			for item := range strings.SplitSeq(strings.Join(value, "\n"), "\n") {
				trimmed := strings.TrimSpace(item)
				if trimmed != "" && flag.Name == "also-txt-aes-key" && len(item) == 32 {
					items = append(items, item)
				} else if trimmed != "" {
					items = append(items, trimmed)
				}
			}
			if flag.Tag.Has("empty") && slices.Contains(value, "") {
				items = append(items, noText)
			}
			flag.Target.Set(reflect.ValueOf(items))
		case time.Duration:
			if value < 0 {
				return fmt.Errorf("--%s is %s; it must not be negative", flag.Name, value)
			}
		}
	}
	return refuseEmpty(ctx)
}

// refuseEmpty refuses a flag of one run that was typed with no value. Its default may choose other records, or all.
func refuseEmpty(ctx *kong.Context) error {
	for _, step := range ctx.Path {
		flag := step.Flag
		if flag == nil || flag.Tag.Get("env") != "-" {
			continue
		}
		if kind := flag.Target.Kind(); (kind == reflect.String || kind == reflect.Slice) && flag.Target.Len() == 0 {
			return fmt.Errorf("--%s is empty, as from a variable that is not set; give it a value", flag.Name)
		}
	}
	return nil
}

// Settings returns the value of each flag of the chosen command, with secrets masked.
func Settings(ctx *kong.Context) map[string]any {
	settings := map[string]any{}
	for _, flag := range ctx.Flags() {
		value := flag.Target.Interface()
		if duration, ok := value.(time.Duration); ok {
			value = duration.String()
		}
		if flag.Tag.Has("secret") && flag.Target.Len() > 0 {
			value = "(set)"
		}
		if flag.Group != nil {
			settings[flag.Name] = value
		}
	}
	return settings
}

// ParseServe reads the sidecar's flags from arguments alone, ignoring the environment.
func ParseServe(args ...string) (*Serve, error) {
	cfg := &Serve{}
	parser, err := kong.New(cfg, Decimals())
	if err != nil {
		return nil, err
	}
	ctx, err := parser.Parse(args)
	if err != nil {
		return nil, err
	}
	return cfg, Tidy(ctx)
}
