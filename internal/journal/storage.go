package journal

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrNotExist is wrapped by the error of reading a journal that nobody has written.
var ErrNotExist = errors.New("the journal does not exist")

// ConfigMapCapacity is the most that Kubernetes lets a ConfigMap hold, less room for keys.
const ConfigMapCapacity = 1<<20 - 1<<10

// Storage holds the bytes of one journal. It is safe for concurrent use, and its errors name the fix.
type Storage interface {
	// Load returns the bytes, which the caller must not modify.
	Load(ctx context.Context) ([]byte, error)
	// Update replaces the bytes with what edit makes of them, all or nothing, and with no other
	// update in between. A journal that does not exist has no bytes. edit may be called again, and
	// its error is returned as it is. After any other error the update may have been made.
	Update(ctx context.Context, edit func(old []byte) ([]byte, error)) error
	// Check says why an update would fail. It may create the journal, and changes none that exists.
	Check(ctx context.Context) error
	// Turn is how long the storage should be spared before the last of so many more updates.
	Turn(updates int) time.Duration
	// Capacity is the most bytes that it holds.
	Capacity() int
	// String names the place.
	fmt.Stringer
}
