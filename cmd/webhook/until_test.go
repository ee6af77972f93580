package main

import (
	"slices"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
)

func TestACommandPastItsTimeDoesNothing(t *testing.T) {
	const retire = "retire --from=blue * --take-down --yes"
	a := newAccount(t)
	a.own("blue", "app")
	// With no journal, undo could only fail.
	for _, command := range []string{retire, "undo --since=1h * --yes", "preflight --zone=ZPUBLIC --yes"} {
		printed := a.run(exitOK, command+" --until=2020-01-02t15:04:05+01:00")
		require.Contains(t, printed, "Nothing was done: it is later than --until=2020-01-02T14:04:05Z")
	}
	for _, typed := range []string{"1h", "tomorrow", "", "2100-02-30T00:00:00Z"} {
		require.Contains(t, a.run(exitFailed, retire+" --until="+typed), "is not a time like")
	}
	require.Zero(t, a.Requests("", ""))

	a.run(exitOK, retire+" --until=2100-01-01T00:00:00Z")
	require.False(t, a.has("app"))
}

// The chart gives --until to whatever has --yes. A Job cannot run approve-deletes.
func TestEveryCommandWithYesHasUntil(t *testing.T) {
	for _, command := range commands() {
		has := func(name string) bool {
			return slices.ContainsFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == name })
		}
		require.Equal(t, has("yes") && command.Name != "approve-deletes", has("until"), command.Name)
	}
}
