package health

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Maker is the sidecar that makes a check.
type Maker struct {
	Owner, Cluster string
	// Scope is any text that tells apart two sidecars of one owner that manage different zones.
	Scope string
}

// Reference is what the CallerReference of a managed check says. That holds 64 characters, so
// each id is a hash. Checks outlive a release: docs/design/health-checks.md defines the format.
type Reference struct {
	owner, cluster, scope, url string
	// Made is when the check was asked for, by its maker's clock.
	Made time.Time
}

var (
	referenceShape = regexp.MustCompile(`^edr53-([0-9a-v]{12})-([0-9a-v]{10})-([0-9a-v]{8})-([0-9a-v]{8})-([0-9a-v]{7})-[0-9a-v]{6}$`)
	hashDigits     = base32.HexEncoding.WithPadding(base32.NoPadding)
)

func hash(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(hashDigits.EncodeToString(sum[:]))[:length]
}

func (m Maker) hashes(url URL) Reference {
	return Reference{
		owner: hash(m.Owner, 12), cluster: hash(m.Cluster, 10), scope: hash(m.Scope, 8), url: hash(url.String(), 8),
	}
}

// NewReference returns a CallerReference for a new check. Route 53 refuses that of
// a deleted check for days, so it ends in a tail from random, which is in [0, 1).
func (m Maker) NewReference(url URL, now time.Time, random float64) string {
	return m.hashes(url).Renew(now, random)
}

// Renew returns a CallerReference for a new check that is like this one. random is as for [Maker.NewReference].
func (r Reference) Renew(now time.Time, random float64) string {
	return fmt.Sprintf("edr53-%s-%s-%s-%s-%07s-%06s", r.owner, r.cluster, r.scope, r.url,
		strconv.FormatInt(now.Unix(), 32), strconv.FormatInt(int64(random*(1<<30)), 32))
}

// ParseReference reads a CallerReference. It reports false for that of a check which no sidecar made.
func ParseReference(text string) (Reference, bool) {
	m := referenceShape.FindStringSubmatch(text)
	if m == nil {
		return Reference{}, false
	}
	seconds, _ := strconv.ParseInt(m[5], 32, 64) // the shape allows only these digits
	return Reference{m[1], m[2], m[3], m[4], time.Unix(seconds, 0)}, true
}

// IsOfOwner reports whether some cluster of the owner made the check.
func (r Reference) IsOfOwner(owner string) bool { return r.owner == hash(owner, len(r.owner)) }

// IsOf reports whether the owner made the check with this cluster id, which may be "".
func (r Reference) IsOf(owner, cluster string) bool {
	return r.IsOfOwner(owner) && r.cluster == hash(cluster, len(r.cluster))
}
