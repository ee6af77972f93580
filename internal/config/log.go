package config

import (
	"io"
	"log/slog"
)

// Logger returns a logger that writes to w. Both formats quote users' text, and escape what is not printable.
func (l Logging) Logger(w io.Writer) *slog.Logger {
	level, ok := map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
	}[l.LogLevel]
	if !ok {
		level = slog.LevelError
	}
	options := &slog.HandlerOptions{Level: level}
	if l.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(PrintableJSON(w), options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
