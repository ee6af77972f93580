// Package claim says what a claim is: its name, its value, and the marks in that. It is pure.
package claim

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"
	"unicode"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The labels that the sidecar adds to the registry's. The revision label is
// REVISION-AUTOID-FORMERID.DIGEST, then any flags, then .HOLD and .WEIGHT as far as needed. There they take the least
// room, no endpoint can set them, and a writer that does not know them drops them with the revision.
const (
	FlagTentative = "T"
	flagLends     = "L"
	FlagDoubled   = "D"
	flagSpread    = "S"
	flagProtected = "P"
	flagPinned    = "N"
	flagRestored  = "U"
	flagBoth      = "B"

	labelRevision = "revision"
	labelCluster  = "cluster"
	labelReleased = "released"
	labelNonce    = "txt-encryption-nonce"
)

// Pending stands in the cluster label of a claim that was given to its owner
// before the owner asked for it. Such a record is never deleted.
const Pending = "pending"

// UnreadableOwner stands for the owner of a claim that is encrypted with a key that we lack.
const UnreadableOwner = "(encrypted with another key)"

// Claim is one ownership value of a TXT set.
type Claim struct {
	Owner    string `json:"owner"`
	Cluster  string `json:"cluster,omitempty"`
	Resource string `json:"resource,omitempty"`
	Revision string `json:"revision,omitempty"`
	// AutoID is the automatic id of the cluster that last wanted the record. It governs deletes alone.
	AutoID string `json:"autoId,omitempty"`
	// FormerID is that of the cluster from which it took the record.
	FormerID string `json:"-"`
	// Digest is that of the record which the claim was written for. Older claims have none.
	Digest string `json:"digest,omitempty"`
	// Tentative is set if nothing has shown that this record was there as the claim landed.
	Tentative bool `json:"tentative,omitempty"`
	// Hold is the id of the hold under which the record's delete waits for approval.
	Hold string `json:"hold,omitempty"`
	// Protected is set if no sidecar may delete or take the record, and Pinned if none may change it either.
	Protected bool `json:"protected,omitempty"`
	Pinned    bool `json:"pinned,omitempty"`
	// Restored is set if the pin is that of an undo, which ends once the record is wanted as it stands.
	Restored bool `json:"restored,omitempty"`
	// FormerWeight is the weight that the record had, if a drain or a release has set that to 0.
	FormerWeight int64 `json:"formerWeight,omitempty"`
	// Both is set if the record was sent to a public zone as well as to a private one, whether or not it arrived.
	Both bool `json:"-"`
	// Doubled is set if the record, an alias, was claimed under both of its names.
	Doubled bool `json:"-"`
	// Spread is set if it was claimed under every naming, which shows that nobody else had it under any.
	Spread bool `json:"-"`
	// Lends is set on the cname- claim of an old alias that goes on covering its AAAA.
	Lends    bool              `json:"-"`
	Released time.Time         `json:"released,omitzero"` // when the release ends
	Other    map[string]string `json:"-"`
	Raw      string            `json:"-"` // the value as it is stored
	// Key is the number of the codec's key that it was encrypted with, from 1. It is 0 for plain text.
	Key int `json:"-"`
}

// FullOwner names the owner, and the cluster if there is one.
func (c Claim) FullOwner() string {
	switch {
	case c.Owner == "":
		return "(no owner label)"
	case !c.Stamped():
		return c.Owner
	}
	return c.Owner + "/" + c.Cluster
}

// Names reports whether a take-over setting, OWNER or OWNER/CLUSTER, names
// this claim. None names one that cannot be read.
func (c Claim) Names(setting string) bool {
	return !c.Unreadable() && (setting == c.Owner || setting == c.FullOwner())
}

// Unreadable reports whether the claim is encrypted with a key that we lack.
func (c Claim) Unreadable() bool { return c.Owner == UnreadableOwner }

// IsFor reports whether the claim may have been written for a record with this digest.
func (c Claim) IsFor(digest string) bool { return strings.HasPrefix(digest, c.Digest) }

// HasRevision allows for a revision that was shortened to fit.
func (c Claim) HasRevision(revision string) bool {
	return c.Revision != "" && strings.HasPrefix(revision, c.Revision)
}

// CoversAAAA reports whether a cname- claim covers the AAAA of its alias, as all did before external-dns v0.16.
func (c Claim) CoversAAAA() bool { return c.Digest == "" || c.Lends }

// Stamped reports whether a cluster has put its id on the claim.
func (c Claim) Stamped() bool { return c.Cluster != "" && c.Cluster != Pending }

func SameOwner(a, b Claim) bool {
	return a.Owner == b.Owner && (a.Cluster == b.Cluster || !a.Stamped() || !b.Stamped())
}

// RevisionLength is the number of characters in a new revision.
const RevisionLength = 8

// NewRevision returns a random text, from a source of numbers in [0, 1).
func NewRevision(random func() float64) string {
	const bits = 5 * RevisionLength
	return strconv.FormatUint(1<<bits|uint64(random()*(1<<bits)), 32)[1:]
}

// commandMark starts the revisions that commands write. It is no digit of a sidecar's.
const commandMark = "x"

// NewCommandRevision is [NewRevision] for an operator's command.
func NewCommandRevision(random func() float64) string { return commandMark + NewRevision(random)[1:] }

// IsByCommand reports whether an operator's command wrote the claim.
func (c Claim) IsByCommand() bool { return strings.HasPrefix(c.Revision, commandMark) }

// FromLabels keeps those labels of an endpoint that belong in its claim. They
// come from users, so whatever could end a label or the value is replaced.
func FromLabels(labels map[string]string) Claim {
	var c Claim
	for key, value := range labels {
		switch key {
		case endpoint.OwnerLabelKey, endpoint.OwnedRecordLabelKey, labelRevision, labelCluster,
			labelReleased, labelNonce:
		default:
			c.set(harmless(key), harmless(value))
		}
	}
	return c
}

func harmless(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`,="\`, r) {
			return '_'
		}
		return r
	}, s)
}

// CheckID says why a text cannot be an owner or cluster id.
func CheckID(id string) error {
	const maxID = 128
	if plain := strings.ReplaceAll(id, "=", ""); id == "" || len(id) > maxID || harmless(plain) != plain {
		return fmt.Errorf("%q must be 1 to %d printable ASCII characters, with no comma, quote or backslash", id, maxID)
	}
	return nil
}

func (c *Claim) set(key, value string) {
	switch key {
	case endpoint.OwnerLabelKey:
		c.Owner = value
	case endpoint.ResourceLabelKey:
		c.Resource = value
	case labelCluster:
		c.Cluster = value
	case labelRevision:
		var rest, weight string
		c.Revision, rest, _ = strings.Cut(value, ".")
		c.Revision, c.AutoID, _ = strings.Cut(c.Revision, "-")
		c.AutoID, c.FormerID, _ = strings.Cut(c.AutoID, "-")
		rest, c.Hold, _ = strings.Cut(rest, ".")
		c.Hold, weight, _ = strings.Cut(c.Hold, ".")
		if weight != "" {
			n, _ := strconv.ParseUint(weight, 10, 8) // what is no number is no weight
			c.FormerWeight = int64(n)
		}
		c.Digest = strings.TrimRightFunc(rest, unicode.IsUpper)
		has := func(flag string) bool { return strings.Contains(rest[len(c.Digest):], flag) }
		c.Doubled = has(FlagDoubled)
		c.Spread = has(flagSpread)
		c.Lends = has(flagLends)
		c.Tentative = has(FlagTentative)
		c.Protected = has(flagProtected)
		c.Pinned = has(flagPinned)
		c.Restored = c.Pinned && has(flagRestored)
		c.Both = has(flagBoth)
	case labelReleased:
		c.Released, _ = time.Parse(time.RFC3339, value) // a stamp that does not parse releases nothing
	default:
		if c.Other == nil {
			c.Other = map[string]string{}
		}
		c.Other[key] = value
	}
}

func (c Claim) labels() endpoint.Labels {
	labels := endpoint.Labels{}
	maps.Copy(labels, c.Other)
	put := func(key, value string) {
		if value != "" {
			labels[key] = value
		}
	}
	put(endpoint.OwnerLabelKey, c.Owner)
	put(endpoint.ResourceLabelKey, c.Resource)
	put(labelCluster, c.Cluster)
	put(labelRevision, c.Revision+flagIf(c.AutoID != "", "-"+c.AutoID+flagIf(c.FormerID != "", "-"+c.FormerID)))
	if c.Digest != "" {
		labels[labelRevision] += "." + c.Digest + flagIf(c.Doubled, FlagDoubled) +
			flagIf(c.Spread, flagSpread) + flagIf(c.Lends, flagLends) + flagIf(c.Tentative, FlagTentative) +
			flagIf(c.Protected, flagProtected) + flagIf(c.Pinned, flagPinned) +
			flagIf(c.Pinned && c.Restored, flagRestored) + flagIf(c.Both, flagBoth) +
			flagIf(c.Hold != "" || c.FormerWeight > 0, "."+c.Hold)
		if c.FormerWeight > 0 {
			labels[labelRevision] += "." + strconv.FormatInt(c.FormerWeight, 10)
		}
	}
	if !c.Released.IsZero() {
		put(labelReleased, c.Released.UTC().Format(time.RFC3339))
	}
	return labels
}

func flagIf(on bool, letter string) string {
	if on {
		return letter
	}
	return ""
}

// Says reports whether the stored claim c already says what want does, revision aside.
func (c Claim) Says(want Claim) bool {
	if c.Owner != want.Owner || c.Cluster != want.Cluster || !c.Released.Equal(want.Released) ||
		c.Hold != want.Hold || c.Protected != want.Protected {
		return false
	}
	if c.Both && !want.Both { // to gain the flag is worth no write
		return false
	}
	return c.IsOf(want.Resource) && (c.MayBeShortened() || maps.Equal(c.Other, want.Other))
}

// MayBeShortened reports whether the stored claim is so long that labels may have been cut to fit.
func (c Claim) MayBeShortened() bool {
	const nearlyFull = record.MaxTXTString - 32
	return len(c.Raw) > nearlyFull
}

// IsOf reports whether the stored claim names an object, as far as it has room.
func (c Claim) IsOf(resource string) bool {
	return c.Resource == resource || c.Resource == harmless(resource) ||
		c.MayBeShortened() && strings.HasPrefix(resource, c.Resource)
}

// IsOfOtherObject reports whether two claims both name an object, and not the same.
func (c Claim) IsOfOtherObject(o Claim) bool {
	return c.Resource != "" && o.Resource != "" && !c.IsOf(o.Resource) && !o.IsOf(c.Resource)
}

// FormerFor returns the id that the claim's successor is to name as the
// former, given that of the cluster which writes it.
func (c Claim) FormerFor(id string) string {
	if c.AutoID == id {
		return c.FormerID
	}
	return c.AutoID
}

// NewAutoID returns the automatic id of the cluster that a text identifies, or
// "" for none. It is short, since every claim holds it.
func NewAutoID(cluster string) string {
	const length = 6
	if cluster == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(cluster))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:length])
}
