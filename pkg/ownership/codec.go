package ownership

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// ShortestDigest is the length to which a digest may be cut.
const ShortestDigest = 3

// decryptedClaims bounds the cache of decrypted values.
const decryptedClaims = 1 << 17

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

// mayHaveDigest spares the parsing of the values that no sidecar wrote.
func (k Codec) mayHaveDigest(value string) bool {
	return k.key != nil || strings.Contains(value, labelRevision)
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
// bytes. To fit, it drops users' own labels, and then shortens the resource.
// Ids that leave room for a revision alone get a shorter revision and digest.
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
		case len(c.Digest) > ShortestDigest:
			c.Digest, c.Revision = c.Digest[:len(c.Digest)-1], c.Revision[:min(len(c.Revision), len(c.Digest)-1)]
		default:
			return "", errors.New("the claim does not fit in 255 bytes; shorten --txt-owner-id or --cluster-id")
		}
	}
}
