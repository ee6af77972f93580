package journal

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const writerVariable = "JOURNAL_TEST_WRITER"

// writeForever is the process that is killed. It prints each name once Begin has returned.
func writeForever(path string) {
	j := New(File(path), Options{})
	for i := 0; ; i++ {
		name := fmt.Sprint(os.Getpid(), "-", i)
		w := j.Begin(context.Background(), deletes(name))
		if j.Err() == nil {
			fmt.Println(name)
		}
		w.Landed("C1")
	}
}

func TestKilledWritersLoseNothingThatBegan(t *testing.T) {
	if path := os.Getenv(writerVariable); path != "" {
		writeForever(path)
	}
	path := filepath.Join(t.TempDir(), "journal")
	var begun []string
	for round := range 10 {
		var writers []*exec.Cmd
		var outputs []*bufio.Scanner
		for range 2 {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = []string{writerVariable + "=" + path,
				"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:1"}
			out, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			writers, outputs = append(writers, cmd), append(outputs, bufio.NewScanner(out))
		}
		for i, out := range outputs {
			for lines := 0; out.Scan(); lines++ {
				if begun = append(begun, out.Text()); lines == round {
					require.NoError(t, writers[i].Process.Kill())
				}
			}
			require.ErrorContains(t, writers[i].Wait(), "killed")
		}
		h := read(t, File(path))
		require.Zero(t, len(gaps(h, Damaged)))
		stored := map[string]int{}
		for _, e := range h.Entries {
			stored[e.Name]++
		}
		for _, name := range begun {
			require.Equal(t, 1, stored[name], name)
		}
	}
}

// A kill leaves some of PATH.new, because PATH itself is never written to.
func TestAKillAtAnyByteOfAWriteLeavesTheFileWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	s := File(path)
	land(t, s, deletes("a"))
	before := bytesOf(t, s)
	require.NoError(t, os.Link(path, path+".link"))
	land(t, s, deletes("b"))
	require.Equal(t, before, bytesOf(t, File(path+".link")))

	after := bytesOf(t, s)
	for length := range len(after) + 1 {
		require.NoError(t, os.WriteFile(path, before, 0o600))
		require.NoError(t, os.WriteFile(path+".new", after[:length], 0o600))
		require.Equal(t, History{Entries: read(t, holding(before)).Entries}, read(t, s))
	}
	land(t, s, deletes("c"))
	assert.Equal(t, []string{"a", "c"}, names(read(t, s)))
}

func TestCheckCreatesAFileAndChangesNone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	s := File(path)
	_, err := Read(t.Context(), s)
	require.ErrorIs(t, err, ErrNotExist)
	require.NoError(t, start(t, s).Check(t.Context()))
	require.Equal(t, History{Entries: []Entry{}}, read(t, s))

	land(t, s, deletes("a"))
	require.NoError(t, start(t, s).Check(t.Context()))
	assert.Equal(t, []string{"a"}, names(read(t, s)))
	assert.NoFileExists(t, path+".new")
}

func TestAFileKeepsItsModeAndItsLink(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/real", nil, 0o600))
	require.NoError(t, os.Symlink("real", dir+"/link"))
	land(t, File(dir+"/link"), deletes("a"))
	assert.Equal(t, []string{"a"}, names(read(t, File(dir+"/real"))))
	info, err := os.Stat(dir + "/real")
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestFileErrorsNameTheFix(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/plain", nil, 0o600))
	for path, want := range map[string]string{
		dir:                      "is not a journal",
		dir + "/missing/journal": "create the directory " + dir + "/missing",
		dir + "/plain/journal":   "not a directory; check the path",
	} {
		assert.ErrorContains(t, start(t, File(path)).Check(t.Context()), want)
	}
}

func TestUpdatesAtOnceTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := File(filepath.Join(t.TempDir(), "journal"))
		var writers sync.WaitGroup
		for range 3 {
			writers.Go(func() {
				assert.NoError(t, s.Update(t.Context(), func(old []byte) ([]byte, error) {
					time.Sleep(time.Second)
					return append(old, 'x'), nil
				}))
			})
		}
		writers.Wait()
		assert.Equal(t, "xxx", string(bytesOf(t, s)))
	})
}

func TestALockedFileIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "journal")
		held, err := lock(t.Context(), path+".lock")
		require.NoError(t, err)
		j := start(t, File(path))
		j.Begin(t.Context(), deletes("a")).Landed("C1")
		time.Sleep(attemptTimeout)
		require.ErrorContains(t, j.Err(), "end the process that has")
		require.NoFileExists(t, path)

		require.NoError(t, held.Close())
		time.Sleep(retryMax)
		assert.NoError(t, j.Err())
		assert.Equal(t, []string{"a"}, names(read(t, File(path))))
	})
}
