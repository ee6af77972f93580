package config

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Quotes and brackets stay in a value when no shell or YAML parser takes them off.
// A setting that has them matches nothing, and an exclusion then protects nothing.

const unquote = "write it without quotes or brackets, and repeat the flag for each value"

func isStray(r rune) bool {
	return r == '`' || r == '<' || r == '>' || unicode.In(r, unicode.Quotation_Mark, unicode.Ps, unicode.Pe)
}

// isWrapped is for free text, which may have a bracket inside. "$(" starts a variable that was not expanded.
func isWrapped(text string) bool {
	return strings.IndexFunc(strings.TrimPrefix(text, "$"), isStray) == 0
}

// The labels of a reverse zone may hold a slash, and Route 53 lists other bytes in octal.
var domainShape = regexp.MustCompile(`^((?:[\w/.-]|[^[:ascii:]]|\\[0-7]{3})*\.)?(?:[\w-]|[^[:ascii:]])+\.?$`)

func isDomain(text string) bool {
	_, err := record.ParseName(text)
	return err == nil && domainShape.MatchString(text) && !strings.ContainsFunc(text, isStray)
}

// compileFilter refuses a regular expression that looks for a quote or a bracket: names hold those only in octal.
func compileFilter(flag, text string) (*regexp.Regexp, error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("--%s must be a Go regular expression: %w", flag, err)
	}
	if seeksStray(tree) || strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `['`) {
		return nil, fmt.Errorf("--%s is %q, and no name holds a quote or a bracket; remove them", flag, text)
	}
	return regexp.Compile(text)
}

func seeksStray(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpLiteral && slices.ContainsFunc(tree.Rune, isStray) ||
		slices.ContainsFunc(tree.Sub, seeksStray)
}

func (z Zones) checkIDsAndTags() error {
	for _, id := range z.ZoneIDFilter {
		if !route53.ZoneIDPattern.MatchString(route53.TypedZoneID(id)) {
			return fmt.Errorf("%q in --zone-id-filter is not a zone id like Z0123456789; %s", id, unquote)
		}
	}
	for _, tag := range z.AWSZoneTags {
		key, value, _ := strings.Cut(tag, "=")
		if key == "" || isWrapped(key) || isWrapped(strings.TrimSpace(value)) {
			return fmt.Errorf("%q in --aws-zone-tags is not a tag like team=edge; %s", tag, unquote)
		}
	}
	return nil
}

// checkFormerOwners spares our own id: whatever is around it, it matches the claims that were written with it.
func checkFormerOwners(owners []string) error {
	for _, owner := range owners {
		if isWrapped(owner) || strings.Contains(owner, `"`) {
			return fmt.Errorf("%q in --take-over-from or --migrate-from-txt-owner is not an owner; "+
				"%s (if claims do spell it so, use the transfer command)", owner, unquote)
		}
	}
	return nil
}

func (k Kube) checkNames() error {
	for _, text := range slices.Concat(k.Namespace, k.AnnotationPrefix,
		[]string{k.CRDSourceAPIVersion, k.CRDSourceKind}) {
		if strings.ContainsFunc(text, isStray) {
			return fmt.Errorf("%q in --namespace, --annotation-prefix or --crd-source-* names nothing in "+
				"Kubernetes; %s", text, unquote)
		}
	}
	return nil
}
