// Package jsonlist handles a JSON list of endpoints member by member, so that one which
// is as it was in the last sync is neither decoded nor encoded again.
package jsonlist

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

const space = " \t\r\n"

// ErrMore says that a text goes on after its value.
var ErrMore = errors.New("more follows the first value")

// Split cuts a list, which comes in pieces, into its members. It goes by the punctuation
// alone: the text is JSON if each member is. They share the memory of the pieces. expected is a guess at their number.
func Split(pieces [][]byte, expected int) ([][]byte, error) {
	var (
		members                   = make([][]byte, 0, expected)
		begun                     []byte // the part of a member that was in earlier pieces
		depth                     int
		opened, inString, escaped bool
	)
	for _, piece := range pieces {
		start := 0
		for i, c := range piece {
			switch {
			case escaped:
				escaped = false
			case inString:
				inString, escaped = c != '"', c == '\\'
			case depth == 0 && strings.IndexByte(space, c) >= 0:
			case depth == 0 && opened:
				return nil, ErrMore
			case depth == 0 && c != '[':
				return nil, checkNull(pieces)
			case depth == 0:
				opened, depth, start = true, 1, i+1
			case c == '"':
				inString = true
			case depth == 1 && (c == ',' || c == ']'):
				member := piece[start:i]
				if len(begun) > 0 {
					member, begun = append(begun, member...), nil
				}
				if member = bytes.Trim(member, space); len(member) > 0 || c == ',' || len(members) > 0 {
					members = append(members, member)
				}
				if start = i + 1; c == ']' {
					depth = 0
				}
			case c == '[' || c == '{':
				depth++
			case depth > 1 && (c == ']' || c == '}'):
				depth--
			}
		}
		if depth > 0 {
			begun = append(begun, piece[start:]...)
		}
	}
	if !opened || depth > 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return members, nil
}

// checkNull allows for how Go spells an empty list.
func checkNull(pieces [][]byte) error {
	if string(bytes.Trim(slices.Concat(pieces...), space)) != "null" {
		return errors.New("it must be a list of endpoints")
	}
	return nil
}
