package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// mostAlso bounds the other namings and keys. Each is tried on every record.
const mostAlso = 16

// Rules returns the rules that the naming flags alone decide.
func (n Naming) Rules() (rules plan.Rules, err error) {
	if n.TXTPrefix != "" && n.TXTSuffix != "" {
		return rules, errors.New("--txt-prefix and --txt-suffix exclude each other; " +
			"keep the one that the controller has")
	}
	if err := n.checkAffixes(n.TXTPrefix, n.TXTSuffix); err != nil {
		return rules, err
	}
	rules.Naming = claim.NewNaming(n.TXTPrefix, n.TXTSuffix, n.TXTWildcardReplacement)
	others := n.otherAffixes()
	if len(others) > mostAlso || len(n.AlsoTXTAESKey) > mostAlso {
		return rules, fmt.Errorf("there are over %d of --also-txt-prefix and --also-txt-suffix, "+
			"or of --also-txt-aes-key; keep those that claims still have", mostAlso)
	}
	for _, other := range others {
		if err := n.checkAffixes(other[0], other[1]); err != nil {
			return rules, errors.New(strings.NewReplacer("--txt-prefix", "--also-txt-prefix",
				"--txt-suffix", "--also-txt-suffix").Replace(err.Error()))
		}
		rules.Naming = rules.Naming.Also(other[0], other[1])
	}
	rules.Codec, err = claim.NewCodec(n.TXTEncryptAESKey, n.TXTEncryptEnabled)
	for i := 0; err == nil && i < len(n.AlsoTXTAESKey); i++ {
		rules.Codec, err = rules.Codec.Also(n.AlsoTXTAESKey[i])
	}
	return rules, err
}

// otherAffixes returns a prefix and a suffix for each other naming.
func (n Naming) otherAffixes() (others [][2]string) {
	for side, values := range [2][]string{n.AlsoTXTPrefix, n.AlsoTXTSuffix} {
		for value := range strings.FieldsFuncSeq(strings.Join(values, ","), func(r rune) bool { return r == ',' }) {
			var affixes [2]string
			value = strings.TrimSpace(value)
			if value != noText {
				affixes[side] = value
			}
			others = append(others, affixes)
		}
	}
	return others
}

func (n Naming) checkAffixes(prefix, suffix string) error {
	if err := claim.CheckAffixes(prefix+suffix, n.TXTWildcardReplacement); err != nil {
		return err
	}
	if err := record.CheckName(claim.NewNaming(prefix, suffix, n.TXTWildcardReplacement).Standard("*.example.com",
		record.A)); err != nil {
		return fmt.Errorf("--txt-prefix or --txt-suffix makes claim names that Route 53 refuses: %w", err)
	}
	return nil
}
