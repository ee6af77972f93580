// Package display spells things for people: tables, words of a shell command, and texts from zones made safe to print.
package display

import "strings"

// Clip shortens a user's text for a message.
func Clip(s string) string {
	const limit = 256
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}
