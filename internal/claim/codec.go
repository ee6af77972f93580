package claim

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// ShortestDigest is the length to which a digest may be cut.
const ShortestDigest = 3

// decryptedClaims bounds the cache of decrypted values.
const decryptedClaims = 1 << 17

// Codec reads and writes the values of claims. The zero value is plain text.
type Codec struct {
	keys [][]byte
	// encrypt is set if claims are written with the first key.
	encrypt   bool
	decrypted *lru.Cache[string, opened]
}

// opened is a decrypted text, and the number of its key. Another key's text opens to nothing.
type opened struct {
	text string
	key  int
}

// NewCodec takes the controller's --txt-encrypt-aes-key and --txt-encrypt-enabled.
func NewCodec(key string, encrypt bool) (Codec, error) {
	if key == "" {
		if encrypt {
			return Codec{}, errors.New("--txt-encrypt-enabled needs a key; set --txt-encrypt-aes-key")
		}
		return Codec{}, nil
	}
	return Codec{encrypt: encrypt}.with("--txt-encrypt-aes-key", key)
}

// Also returns the codec with one more key that it reads claims with.
func (k Codec) Also(key string) (Codec, error) { return k.with("--also-txt-aes-key", key) }

func (k Codec) with(flag, key string) (_ Codec, err error) {
	const keySize = 32
	raw := []byte(key)
	if len(raw) != keySize {
		raw, err = base64.StdEncoding.DecodeString(strings.TrimSpace(key))
		if err != nil || len(raw) != keySize {
			return Codec{}, errors.New(flag +
				" must be 32 bytes, plain or in base64; make one with: openssl rand -base64 32")
		}
	}
	k.keys = append(slices.Clip(k.keys), raw)
	k.decrypted, err = lru.New[string, opened](decryptedClaims)
	return k, err
}

// Current returns the number of the key that our claims are written with, or 0.
func (k Codec) Current() int {
	if k.encrypt {
		return 1
	}
	return 0
}

// Cipher tells the key that our claims are written with from any other, and does not give it away.
func (k Codec) Cipher() string {
	if !k.encrypt {
		return "none"
	}
	return fmt.Sprintf("%.4x", sha256.Sum256(append([]byte("cipher:"), k.keys[0]...)))
}

func (k Codec) open(text string) opened {
	o, known := k.decrypted.Get(text)
	if known {
		return o
	}
	for i, key := range k.keys {
		if plain, _, err := endpoint.DecryptText(text, key); err == nil {
			o = opened{plain, i + 1}
			break
		}
	}
	k.decrypted.Add(text, o)
	return o
}

// Parse reads a TXT value, and reports whether it is a claim.
func (k Codec) Parse(value string) (Claim, bool) {
	o := opened{text: value}
	if parts, ok := record.Unquote(value); ok {
		o.text = strings.Join(parts, "")
	}
	if k.keys != nil && LooksEncrypted(o.text) {
		o = k.open(o.text)
	}
	next, ours := Claim{Raw: value, Key: o.key}, false
	for token := range strings.SplitSeq(o.text, ",") {
		key, val, ok := strings.Cut(token, "=")
		if ok && key == "heritage" {
			ours = val == "external-dns"
			if !ours {
				break
			}
		} else if key, labelled := strings.CutPrefix(key, "external-dns/"); ok && labelled {
			next.set(key, val)
		}
	}
	return next, ours
}

// MayHaveDigest spares the parsing of the values that no sidecar wrote.
func (k Codec) MayHaveDigest(value string) bool {
	return k.keys != nil || strings.Contains(value, labelRevision)
}

// LooksEncrypted reports whether the text is base64 and at least as long as the shortest encrypted claim.
func LooksEncrypted(text string) bool {
	const shortest = 100
	return len(text) >= shortest && len(text)%4 == 0 &&
		!strings.ContainsFunc(strings.TrimRight(text, "="), func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '/'
		})
}

// nonce is a keyed hash of the text, so equal claims encrypt alike and no others share a nonce.
func nonce(key []byte, text string) string {
	const size = 12
	macKey := sha256.Sum256(append([]byte("nonce"), key...))
	mac := hmac.New(sha256.New, macKey[:])
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)[:size])
}

// Format spells a claim as the registry does, in one string of at most 255
// bytes. To fit, it drops users' own labels, and then shortens the resource.
// Ids that leave room for a revision alone get a shorter revision and digest.
func (k Codec) Format(c Claim) (string, error) {
	c.Key = k.Current()
	return k.FormatAsIs(c)
}

// FormatAsIs is [Codec.Format] with the key that the claim has.
func (k Codec) FormatAsIs(c Claim) (string, error) {
	var key []byte
	if c.Key > 0 {
		key = k.keys[c.Key-1]
	}
	for {
		labels := c.labels()
		if key != nil {
			labels[labelNonce] = nonce(key, labels.SerializePlain(false))
		}
		text := labels.Serialize(false, key != nil, key)
		excess := len(text) - record.MaxTXTString
		switch {
		case excess <= 0:
			return record.Quote(text), nil
		case len(c.Other) > 0:
			c.Other = nil
		case c.Resource != "":
			if key != nil {
				excess = (excess + 1) / 2 // base64 makes a byte weigh more than one
			}
			c.Resource = c.Resource[:max(0, len(c.Resource)-excess)]
		case len(c.Digest) > ShortestDigest:
			c.Digest, c.Revision = c.Digest[:len(c.Digest)-1], c.Revision[:min(len(c.Revision), len(c.Digest)-1)]
		default:
			return "", errors.New("the claim does not fit in 255 bytes; shorten --txt-owner-id or --cluster-id")
		}
	}
}
