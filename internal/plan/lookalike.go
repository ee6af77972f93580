package plan

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// A claim under a naming that we were not told of looks like an orphan, and its record like
// nobody's. Acting on either would destroy a neighbour's ownership. This file tells them from the real thing.

// Lookalike is a claim that covers no record, but would cover one under another naming.
type Lookalike struct {
	Set ClaimSet
	Of  record.Key
	// Prefix, Suffix and Wildcard are that naming. With a Wildcard, the rest is as ours.
	Prefix, Suffix, Wildcard string
	// Likely is set unless the claim may just as well be an orphan.
	Likely bool
}

// Flag returns the flag under which the claim counts, and its value.
func (l Lookalike) Flag() (name, value string) {
	switch {
	case l.Wildcard != "":
		return "txt-wildcard-replacement", l.Wildcard
	case l.Suffix != "":
		return "also-txt-suffix", l.Suffix
	}
	return "also-txt-prefix", l.Prefix
}

// Reason says whose the record seems to be, and what to do.
func (l Lookalike) Reason() string {
	name, value := l.Flag()
	return fmt.Sprintf("it %s be owned by %s, whose claim %s is named in another way; to have that count, "+
		"set --%s=%s, or if that claim is an orphan, remove it with `webhook prune --any-naming %s`",
		map[bool]string{true: "seems to", false: "may"}[l.Likely], l.Set.Owners(), l.Set.Name, name, cmp.Or(value, `""`),
		display.Literal(l.Set.Name))
}

// Lookalikes yields those of a zone, given all its names. One claim may
// resemble several records, and the likeliest comes first.
func (r *Rules) Lookalikes(v View, names iter.Seq[string]) iter.Seq[Lookalike] {
	return func(yield func(Lookalike) bool) {
		for name := range names {
			for _, s := range v.At(name) {
				if r.Plain || s.Type != record.TXT || claim.IsFallback(name) || r.isPlainlyInUse(v, s.Key) {
					continue
				}
				cs, hasClaims := r.claimsAt(v, s.Key)
				if !hasClaims || len(r.covered(v, cs.Key, name)) > 0 {
					continue
				}
				for _, found := range r.resemblances(v, cs) {
					if !yield(found) {
						return
					}
				}
			}
		}
	}
}

// isPlainlyInUse spares the parsing of most claims.
func (r *Rules) isPlainlyInUse(v View, setKey record.Key) bool {
	return slices.ContainsFunc(r.Naming.TypedReadings(setKey.Name), func(rd claim.Reading) bool {
		return slices.ContainsFunc(v.At(rd.Name), func(s record.Set) bool {
			return s.ID == setKey.ID && s.Type != record.TXT &&
				(s.Type == rd.RecordType || rd.RecordType == record.CNAME && s.Alias != nil)
		})
	})
}

func isBreak(c byte) bool { return c == '-' || c == '.' || c == '_' }

// resemblances looks for the records whose first label stands in a claim's name.
func (r *Rules) resemblances(v View, cs ClaimSet) (found []Lookalike) {
	for dot := range len(cs.Name) {
		if cs.Name[dot] != '.' || !record.InZone(cs.Name[dot+1:], v.Zone().Name) {
			continue
		}
		head, rest := cs.Name[:dot], cs.Name[dot:]
		for start := range len(head) {
			for end := len(head); end > start; end-- {
				// A prefix may be glued to an untyped name, or a suffix to a typed one, but not both.
				before, after := head[:start], head[end:]
				if before != "" && !isBreak(before[start-1]) && after != "" ||
					after != "" && !isBreak(after[0]) && !endsInType(before) {
					continue
				}
				for _, s := range r.Records(v, head[start:end]+rest) {
					if like, ok := r.resembles(cs, s, before, after); ok && r.mayBeAlsoFor(v, like, s) {
						found = append(found, like)
					}
				}
			}
		}
		for _, s := range r.Records(v, "*"+rest) {
			if like, ok := resemblesWildcard(cs, s, head); ok && r.Judge(v, s).State == Unowned {
				found = append(found, like)
			}
		}
	}
	likely := only(found, func(like Lookalike) bool { return like.Likely })
	return append(likely, only(found, func(like Lookalike) bool { return !like.Likely })...)
}

// mayBeAlsoFor asks more of the resemblance to a record that has a claim already: a
// name that we do not read as another record's typed claim.
func (r *Rules) mayBeAlsoFor(v View, like Lookalike, s record.Set) bool {
	return r.Judge(v, s).State == Unowned || like.Likely && len(r.Naming.TypedReadings(like.Set.Name)) == 0
}

func endsInType(s string) bool {
	return slices.ContainsFunc(record.Types(), func(t string) bool {
		return strings.HasSuffix(s, strings.ToLower(t)+"-")
	})
}

// resembles finds the prefix or suffix, if there is one, that would put the given texts around a record's first label.
func (r *Rules) resembles(cs ClaimSet, s record.Set, before, after string) (Lookalike, bool) {
	types := []string{s.Type}
	if s.Alias != nil {
		types = append(types, record.CNAME)
	}
	for _, t := range append(types, claim.Untyped) {
		like := Lookalike{Set: cs, Of: s.Key, Prefix: before, Suffix: after}
		ok := !endsInType(before)
		if lower := strings.ToLower(t); t != claim.Untyped {
			like.Prefix, ok = strings.CutSuffix(before, lower+"-")
			ok = ok && (t != record.A || !strings.HasSuffix(before, "aaaa-"))
			if !ok {
				like.Prefix, like.Suffix = templated(before, lower), templated(after, lower)
				ok = like.Prefix != before || like.Suffix != after
			}
		}
		if ok && s.ID == cs.ID && (like.Prefix == "" || like.Suffix == "") && !r.Naming.Gives(s.Name, t, cs.Name) &&
			claim.NewNaming(like.Prefix, like.Suffix, "").Standard(s.Name, t) == cs.Name {
			like.Likely = r.isLikely(cs, s, t)
			return like, true
		}
	}
	return Lookalike{}, false
}

// isLikely doubts a claim with another record's digest, an untyped one with none, and
// one that we read as the untyped claim of the name, or as that of a plain name such as app.sub or app-v2.
func (r *Rules) isLikely(cs ClaimSet, s record.Set, claimType string) bool {
	c := cs.Claims[0]
	return c.IsFor(s.Digest()) && (c.Digest != "" || claimType != claim.Untyped) &&
		!r.Naming.Gives(s.Name, claim.Untyped, cs.Name) &&
		all(r.Naming.TypedReadings(cs.Name), func(rd claim.Reading) bool {
			return strings.HasPrefix(rd.Name, strings.ToLower(claimType)+"-")
		})
}

// templated puts the template in the place of a type that stands as a word: the A is not the a of "external".
func templated(affix, recordType string) string {
	for i := range len(affix) {
		end := i + len(recordType)
		if strings.HasPrefix(affix[i:], recordType) && (i == 0 || isBreak(affix[i-1])) &&
			(end == len(affix) || isBreak(affix[end])) {
			return affix[:i] + claim.TypeTemplate + affix[end:]
		}
	}
	return affix
}

// usualWildcard matches what people put in the place of a star.
var usualWildcard = regexp.MustCompile(`wild|star|aster|catch|splat|glob|^_|^(any|all|wc|w|x)$`)

// resemblesWildcard goes by the digest or by the word, since any orphan's label could be a replacement of the star.
func resemblesWildcard(cs ClaimSet, s record.Set, head string) (Lookalike, bool) {
	types := []string{s.Type}
	if s.Alias != nil {
		types = append(types, record.CNAME)
	}
	for _, t := range types {
		_, word, typed := strings.Cut(head, strings.ToLower(t)+"-")
		c := cs.Claims[0]
		if typed && word != "" && s.ID == cs.ID &&
			(usualWildcard.MatchString(word) || c.Digest != "" && c.IsFor(s.Digest())) {
			return Lookalike{Set: cs, Of: s.Key, Wildcard: word, Likely: usualWildcard.MatchString(word)}, true
		}
	}
	return Lookalike{}, false
}
