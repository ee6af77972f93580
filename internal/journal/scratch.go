package journal

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Scratch returns a copy of a journal in memory, whose updates go no further.
func Scratch(ctx context.Context, of Storage) (Storage, error) {
	data, err := of.Load(ctx)
	if err != nil && !errors.Is(err, ErrNotExist) {
		return nil, err
	}
	return &scratch{name: of.String(), capacity: of.Capacity(), data: data}, nil
}

type scratch struct {
	name     string
	capacity int

	mu   sync.Mutex
	data []byte
}

func (s *scratch) Load(context.Context) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.data, nil
}

func (s *scratch) Update(_ context.Context, edit func([]byte) ([]byte, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := edit(s.data)
	if err == nil {
		s.data = data
	}
	return err
}

func (*scratch) Check(context.Context) error { return nil }
func (*scratch) Turn(int) time.Duration      { return 0 }
func (s *scratch) Capacity() int             { return s.capacity }
func (s *scratch) String() string            { return s.name }
