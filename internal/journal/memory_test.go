package journal

import (
	"context"
	"sync"
	"time"
)

// Memory returns a storage that is as large as a ConfigMap, and ends with the process.
func Memory() Storage { return new(memory) }

type memory struct {
	mu     sync.Mutex
	data   []byte
	exists bool
}

func (m *memory) Load(context.Context) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.exists {
		return nil, ErrNotExist
	}
	return m.data, nil
}

func (m *memory) Update(_ context.Context, edit func([]byte) ([]byte, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, err := edit(m.data)
	if err == nil {
		m.data, m.exists = data, true
	}
	return err
}

func (m *memory) Check(ctx context.Context) error {
	return m.Update(ctx, func(old []byte) ([]byte, error) { return old, nil })
}

func (*memory) Turn(int) time.Duration { return 0 }
func (*memory) Capacity() int          { return ConfigMapCapacity }
func (*memory) String() string         { return "memory" }
