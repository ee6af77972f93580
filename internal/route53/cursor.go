package route53

import "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"

// At returns the position of the first set at or after a key. Its type and identifier may be empty.
func At(key record.Key) Cursor { return Cursor{key.Name + ".", key.Type, key.ID} }
