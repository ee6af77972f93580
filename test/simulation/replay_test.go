package simulation

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	replays = flag.Int("replays", 200, "the number of seeds that TestSoakReplay plays again")
	digests = flag.Bool("digests", false, "make TestSoakReplay only print a digest of each run")
)

func (r result) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, r.exactTranscript(), r.counts, r.violations)))
}

// exactTranscript leaves nothing out, and has each line's time to the nanosecond.
func (r result) exactTranscript() string {
	var out strings.Builder
	for _, l := range r.lines {
		fmt.Fprintln(&out, l.at, fmt.Sprintf(l.format, l.args...))
	}
	return out.String()
}

// replayed returns the schedule of a seed. Every tenth is one of accidents, which take longer.
func replayed(seed uint64) schedule {
	if *accidents || seed%10 == 0 {
		return withKubernetes(generateAccidents(seed))
	}
	return withKubernetes(generate(seed))
}

// Each seed is played twice here and once in a new process, on several threads, so that goroutines do race.
func TestSoakReplay(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	if *digests {
		for n := range uint64(*replays) {
			fmt.Println("digest", run(t, replayed(*firstSeed+n)).digest())
		}
		return
	}
	out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSoakReplay$", "-digests", fmt.Sprint("-seed=", *firstSeed), fmt.Sprint("-replays=", *replays), fmt.Sprint("-accidents=", *accidents)).CombinedOutput()
	require.NoError(t, err, "%s", out)
	elsewhere := regexp.MustCompile(`(?m)^digest (\w+)$`).FindAllStringSubmatch(string(out), -1)
	require.Len(t, elsewhere, *replays)

	for n := range uint64(*replays) {
		seed := *firstSeed + n
		first, again := run(t, replayed(seed)), run(t, replayed(seed))
		assert.Equal(t, first.exactTranscript(), again.exactTranscript(), "seed %d", seed)
		assert.Equal(t, []string{first.digest(), first.digest()}, []string{again.digest(), elsewhere[n][1]}, "seed %d, again and in a new process", seed)
	}
}
