package ownership

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// The labels that the sidecar adds to the registry's.
const (
	labelRevision = "revision"
	labelCluster  = "cluster"
	labelReleased = "released"
	labelNonce    = "txt-encryption-nonce"
)

// Pending stands in the cluster label of a claim that was given to its owner
// before the owner asked for it. Such a record is never deleted.
const Pending = "pending"

// unreadableOwner stands for the owner of a claim that is encrypted with a key that we lack.
const unreadableOwner = "(encrypted with another key)"

// decryptedClaims bounds the cache of decrypted values.
const decryptedClaims = 1 << 17

// Claim is one ownership value of a TXT set.
type Claim struct {
	Owner    string            `json:"owner"`
	Cluster  string            `json:"cluster,omitempty"`
	Resource string            `json:"resource,omitempty"`
	Revision string            `json:"revision,omitempty"`
	Released time.Time         `json:"released,omitzero"` // when the release ends
	Other    map[string]string `json:"-"`
	Raw      string            `json:"-"` // the value as it is stored
}

// Holder names the owner, and the cluster if there is one.
func (c Claim) Holder() string {
	switch {
	case c.Owner == "":
		return "(no owner label)"
	case c.Cluster == "" || c.Cluster == Pending:
		return c.Owner
	}
	return c.Owner + "/" + c.Cluster
}

// Names reports whether a take-over setting, OWNER or OWNER/CLUSTER, names this claim.
func (c Claim) Names(setting string) bool { return setting == c.Owner || setting == c.Holder() }

// Unreadable reports whether the claim is encrypted with a key that we lack.
func (c Claim) Unreadable() bool { return c.Owner == unreadableOwner }

// NewRevision returns 40 random bits as eight characters, from a source of numbers in [0, 1).
func NewRevision(random func() float64) string {
	const bits = 40
	return strconv.FormatUint(1<<bits|uint64(random()*(1<<bits)), 32)[1:]
}

// ClaimFrom keeps those labels of an endpoint that belong in its claim. They
// come from users, so whatever could end a label or the value is replaced.
func ClaimFrom(labels map[string]string) Claim {
	var c Claim
	for key, value := range labels {
		switch key {
		case endpoint.OwnerLabelKey, endpoint.OwnedRecordLabelKey, labelRevision, labelCluster, labelReleased, labelNonce:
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
		c.Revision = value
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
	put(labelRevision, c.Revision)
	if !c.Released.IsZero() {
		put(labelReleased, c.Released.UTC().Format(time.RFC3339))
	}
	return labels
}

// says reports whether the stored claim c already says what want does, revision aside.
func (c Claim) says(want Claim) bool {
	if c.Owner != want.Owner || c.Cluster != want.Cluster || !c.Released.Equal(want.Released) {
		return false
	}
	const nearlyFull = record.MaxTXTString - 32
	shortened := len(c.Raw) > nearlyFull && strings.HasPrefix(want.Resource, c.Resource)
	return shortened || c.Resource == want.Resource && maps.Equal(c.Other, want.Other)
}

// Codec reads and writes the values of claims. The zero value is plain text.
type Codec struct {
	key       []byte
	encrypt   bool
	decrypted *lru.Cache[string, string]
}

// NewCodec takes the controller's --txt-encrypt-aes-key and --txt-encrypt-enabled.
func NewCodec(key string, encrypt bool) (Codec, error) {
	const keySize = 32
	if key == "" {
		if encrypt {
			return Codec{}, errors.New("--txt-encrypt-enabled needs a key; set --txt-encrypt-aes-key")
		}
		return Codec{}, nil
	}
	raw := []byte(key)
	if len(raw) != keySize {
		var err error
		if raw, err = base64.StdEncoding.DecodeString(strings.TrimSpace(key)); err != nil || len(raw) != keySize {
			return Codec{}, errors.New("--txt-encrypt-aes-key must be 32 bytes, plain or in base64; make one with: openssl rand -base64 32")
		}
	}
	cache, err := lru.New[string, string](decryptedClaims)
	return Codec{key: raw, encrypt: encrypt, decrypted: cache}, err
}

// Parse reads a TXT value, and reports whether it is a claim.
func (k Codec) Parse(value string) (Claim, bool) {
	text := value
	if parts, ok := record.Unquote(value); ok {
		text = strings.Join(parts, "")
	}
	if k.key != nil && looksEncrypted(text) {
		plain, ok := k.decrypted.Get(text)
		if !ok {
			plain, _, _ = endpoint.DecryptText(text, k.key) // another key's text decrypts to nothing
			k.decrypted.Add(text, plain)
		}
		text = plain
	}
	claim, ours := Claim{Raw: value}, false
	for token := range strings.SplitSeq(text, ",") {
		key, val, ok := strings.Cut(token, "=")
		if ok && key == "heritage" {
			if ours = val == "external-dns"; !ours {
				break
			}
		} else if key, labelled := strings.CutPrefix(key, "external-dns/"); ok && labelled {
			claim.set(key, val)
		}
	}
	return claim, ours
}

// looksEncrypted reports whether the text is base64 and at least as long as the shortest encrypted claim.
func looksEncrypted(text string) bool {
	const shortest = 100
	return len(text) >= shortest && len(text)%4 == 0 && !strings.ContainsFunc(strings.TrimRight(text, "="), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '/'
	})
}

// nonce is a keyed hash of the text, so equal claims encrypt alike and no others share a nonce.
func (k Codec) nonce(text string) string {
	const size = 12
	macKey := sha256.Sum256(append([]byte("nonce"), k.key...))
	mac := hmac.New(sha256.New, macKey[:])
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)[:size])
}

// Format spells a claim as the registry does, in one string of at most 255
// bytes. To fit, it drops users' own labels and then shortens the resource.
func (k Codec) Format(c Claim) (string, error) {
	for {
		labels := c.labels()
		if k.encrypt {
			labels[labelNonce] = k.nonce(labels.SerializePlain(false))
		}
		text := labels.Serialize(false, k.encrypt, k.key)
		excess := len(text) - record.MaxTXTString
		switch {
		case excess <= 0:
			return record.Quote(text), nil
		case len(c.Other) > 0:
			c.Other = nil
		case c.Resource != "":
			if k.encrypt {
				excess = (excess + 1) / 2 // base64 makes a byte weigh more than one
			}
			c.Resource = c.Resource[:max(0, len(c.Resource)-excess)]
		default:
			return "", errors.New("the claim does not fit in 255 bytes; shorten --txt-owner-id or --cluster-id")
		}
	}
}
