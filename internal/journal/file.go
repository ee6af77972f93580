package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	fileCapacity = 16 << 20
	lockPoll     = 5 * time.Millisecond
)

// File returns the storage in a file. A writer locks PATH.lock, fills PATH.new and renames it to PATH.
func File(path string) Storage { return file(path) }

type file string

func (f file) Turn(int) time.Duration { return 0 }
func (f file) Capacity() int          { return fileCapacity }
func (f file) String() string         { return Location{File: string(f)}.String() }

func (f file) Load(context.Context) ([]byte, error) {
	info, err := os.Stat(string(f))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w at %s; give the --journal that the sidecar has", ErrNotExist, f)
	case err == nil && (!info.Mode().IsRegular() || info.Size() > 4*fileCapacity):
		return nil, fmt.Errorf("%s %w", f, errForeign)
	}
	data, err := os.ReadFile(string(f))
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal %s: %w; check the path, and that this user may read it",
			f, cause(err))
	}
	return data, nil
}

func (f file) Update(ctx context.Context, edit func([]byte) ([]byte, error)) error {
	return f.locked(ctx, func(path string, old []byte) error {
		data, err := edit(old)
		if err != nil {
			return err
		}
		return f.explain(replace(path, data))
	})
}

func (f file) Check(ctx context.Context) error {
	return f.locked(ctx, func(path string, old []byte) error {
		if old == nil {
			return f.explain(replace(path, nil))
		}
		defer os.Remove(path + ".new")
		return f.explain(draft(path, old))
	})
}

// locked calls do with the file's real path and its bytes, which are nil if it does not exist.
func (f file) locked(ctx context.Context, do func(path string, old []byte) error) error {
	path := string(f)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s %w", f, errForeign)
	}
	held, err := lock(ctx, path+".lock")
	if err != nil {
		return f.explain(err)
	}
	defer held.Close()
	old, err := f.Load(ctx)
	if err != nil && !errors.Is(err, ErrNotExist) {
		return err
	}
	return do(path, old)
}

var errLocked = errors.New("another process keeps it locked")

// lock returns a file whose closing, or the end of the process, gives up the lock.
func lock(ctx context.Context, path string) (*os.File, error) {
	held, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if errors.Is(err, fs.ErrPermission) { // another user made it; only NFS needs it open for writing
		held, err = os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	}
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(held.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return held, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(lockPoll):
				continue
			case <-ctx.Done():
				err = errLocked
			}
		}
		held.Close()
		return nil, err
	}
}

func replace(path string, data []byte) error {
	if err := draft(path, data); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// draft writes PATH.new with the mode and owner of PATH, so that root's command locks no sidecar out.
func draft(path string, data []byte) error {
	_ = os.Remove(path + ".new") // left by a kill; if it stays, the next line says so
	out, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer out.Close()
	if info, err := os.Stat(path); err == nil { // not every user and file system can do these
		_ = out.Chmod(info.Mode().Perm())
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = out.Chown(int(stat.Uid), int(stat.Gid))
		}
	}
	if _, err := out.Write(data); err != nil {
		return err
	}
	return out.Sync()
}

func (f file) explain(err error) error {
	dir := filepath.Dir(string(f))
	fix := "make " + dir + " a directory that this user may write, or choose another --journal"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		fix = "create the directory " + dir
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		fix = "make room in " + dir
	case errors.Is(err, errLocked):
		fix = "end the process that has " + string(f) + ".lock open"
	}
	return fmt.Errorf("cannot write the journal %s: %w; %s", f, cause(err), fix)
}

// cause strips the name of the system call and its path.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
