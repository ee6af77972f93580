package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// SkipsType returns a test for the record types that the controller leaves alone, or nil if none is known.
func (r Records) SkipsType() (func(recordType string) bool, error) {
	managed, managedErr := recordTypes("managed-record-types", r.ManagedRecordTypes)
	excluded, excludedErr := recordTypes("exclude-record-types", r.ExcludeRecordTypes)
	err := errors.Join(managedErr, excludedErr)
	if err != nil || len(managed)+len(excluded) == 0 {
		return nil, err
	}
	return func(recordType string) bool {
		return slices.Contains(excluded, recordType) || len(managed) > 0 && !slices.Contains(managed, recordType)
	}, nil
}

func recordTypes(flag string, typed []string) ([]string, error) {
	types := strings.Fields(strings.ToUpper(strings.Join(typed, " ")))
	for _, word := range types {
		if !isRecordType(word) {
			return nil, fmt.Errorf("%q in --%s is not a record type like A or CNAME; %s", word, flag, unquote)
		}
	}
	return types, nil
}

func isRecordType(word string) bool { return dns.StringToType[word] != 0 }
