package route53

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The SDK's XML decoder would take most of the CPU time of a scan, and make most of its garbage. This file
// reads the sets of a page that has only the usual elements and plain text. The SDK reads the rest of that
// page, and the whole of any other, so nothing here decides what a doubtful text means.

// quickPages is an option of ListResourceRecordSets that changes nothing but its cost.
func quickPages(o *sdk.Options) {
	o.APIOptions = append(slices.Clip(o.APIOptions), func(stack *middleware.Stack) error {
		var sets []types.ResourceRecordSet
		cut := middleware.DeserializeMiddlewareFunc("CutSets", func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleDeserialize(ctx, in)
			if response, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil && response.StatusCode == http.StatusOK {
				sets, err = cutSets(response.Response)
			}
			return out, metadata, err
		})
		restore := middleware.DeserializeMiddlewareFunc("RestoreSets", func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleDeserialize(ctx, in)
			if page, ok := out.Result.(*sdk.ListResourceRecordSetsOutput); ok && page.ResourceRecordSets == nil {
				page.ResourceRecordSets = sets
			}
			return out, metadata, err
		})
		if err := stack.Deserialize.Add(restore, middleware.Before); err != nil {
			return err
		}
		return stack.Deserialize.Add(cut, middleware.After)
	})
}

var (
	pageBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	pageStart   = regexp.MustCompile(`^(<\?xml [^<>]*\?>)?\s*<ListResourceRecordSetsResponse( xmlns="[\w:/.-]*")?>`)
)

// cutSets takes the sets out of a response's body. It returns nil, and leaves them in, if anything is unusual.
func cutSets(response *http.Response) ([]types.ResourceRecordSet, error) {
	buffer, _ := pageBuffers.Get().(*bytes.Buffer)
	defer pageBuffers.Put(buffer)
	defer response.Body.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(response.Body); err != nil {
		return nil, &smithy.DeserializationError{Err: err}
	}
	const longestStart = 512
	body := buffer.Bytes()
	start := pageStart.Find(body[:min(len(body), longestStart)])
	r := pageReader{rest: body[len(start):], unusual: start == nil}
	sets := r.sets()
	if r.unusual {
		sets, r.rest = nil, body[len(start):]
	}
	response.Body = io.NopCloser(bytes.NewReader(slices.Concat(start, r.rest)))
	return sets, nil
}

// pageReader reads elements that have no attributes. Once it has met anything unusual, it finds no more.
type pageReader struct {
	rest    []byte
	unusual bool
}

func (r *pageReader) sets() []types.ResourceRecordSet {
	if r.unusual = !r.tag("<", "ResourceRecordSets"); r.unusual {
		return nil
	}
	sets := make([]types.ResourceRecordSet, 0, min(bytes.Count(r.rest, []byte("<Name>")), PageSize))
	for r.tag("<", "ResourceRecordSet") {
		sets = append(sets, r.set())
	}
	r.close("ResourceRecordSets")
	return sets
}

func (r *pageReader) set() (s types.ResourceRecordSet) {
	for {
		switch name := r.open(); string(name) {
		case "Name":
			s.Name = new(r.text(name))
		case "Type":
			s.Type = types.RRType(r.text(name))
		case "SetIdentifier":
			s.SetIdentifier = new(r.text(name))
		case "Weight":
			s.Weight = new(r.number(name))
		case "Region":
			s.Region = types.ResourceRecordSetRegion(r.text(name))
		case "Failover":
			s.Failover = types.ResourceRecordSetFailover(r.text(name))
		case "MultiValueAnswer":
			s.MultiValueAnswer = new(r.flag(name))
		case "TTL":
			s.TTL = new(r.number(name))
		case "HealthCheckId":
			s.HealthCheckId = new(r.text(name))
		case "ResourceRecords":
			s.ResourceRecords = r.values()
		case "AliasTarget":
			s.AliasTarget = r.alias()
		default:
			r.unusual = r.unusual || name != nil
			r.close("ResourceRecordSet")
			return s
		}
	}
}

func (r *pageReader) values() []types.ResourceRecord {
	values := []types.ResourceRecord{}
	for r.tag("<", "ResourceRecord") {
		name := r.open()
		r.unusual = r.unusual || string(name) != "Value"
		values = append(values, types.ResourceRecord{Value: new(r.text(name))})
		r.close("ResourceRecord")
	}
	r.close("ResourceRecords")
	return values
}

func (r *pageReader) alias() *types.AliasTarget {
	for a := new(types.AliasTarget); ; {
		switch name := r.open(); string(name) {
		case "HostedZoneId":
			a.HostedZoneId = new(r.text(name))
		case "DNSName":
			a.DNSName = new(r.text(name))
		case "EvaluateTargetHealth":
			a.EvaluateTargetHealth = r.flag(name)
		default:
			r.unusual = r.unusual || name != nil
			r.close("AliasTarget")
			return a
		}
	}
}

func (r *pageReader) skipSpace() {
	for len(r.rest) > 0 && (r.rest[0] == ' ' || r.rest[0] == '\n' || r.rest[0] == '\t' || r.rest[0] == '\r') {
		r.rest = r.rest[1:]
	}
}

// tag takes a tag if it comes next.
func (r *pageReader) tag(opening, name string) bool {
	r.skipSpace()
	end := len(opening) + len(name)
	if r.unusual || len(r.rest) <= end || r.rest[end] != '>' || string(r.rest[:len(opening)]) != opening || string(r.rest[len(opening):end]) != name {
		return false
	}
	r.rest = r.rest[end+1:]
	return true
}

// open takes any opening tag and returns its name, or else nil.
func (r *pageReader) open() []byte {
	r.skipSpace()
	end := bytes.IndexByte(r.rest, '>')
	if r.unusual || end < 2 || r.rest[0] != '<' || r.rest[1] == '/' {
		return nil
	}
	name := r.rest[1:end]
	r.rest = r.rest[end+1:]
	return name
}

func (r *pageReader) close(name string) { r.unusual = !r.tag("</", name) }

// text reads to the end of an element that has been opened. One that is empty, or not printable ASCII, is unusual.
func (r *pageReader) text(name []byte) string {
	raw := r.rest[:max(0, bytes.IndexByte(r.rest, '<'))]
	r.rest = r.rest[len(raw):]
	var text strings.Builder
	text.Grow(len(raw))
	for r.unusual = r.unusual || len(raw) == 0; len(raw) > 0 && !r.unusual; {
		plain := 0
		for plain < len(raw) && ' ' <= raw[plain] && raw[plain] <= '~' && raw[plain] != '&' && raw[plain] != '>' {
			plain++
		}
		text.Write(raw[:plain])
		if raw = raw[plain:]; len(raw) > 0 {
			end := bytes.IndexByte(raw, ';') + 1
			c, known := entities[string(raw[:end])]
			text.WriteByte(c)
			raw, r.unusual = raw[end:], !known
		}
	}
	r.close(string(name))
	return text.String()
}

var entities = map[string]byte{"&quot;": '"', "&#34;": '"', "&apos;": '\'', "&#39;": '\'', "&amp;": '&', "&lt;": '<', "&gt;": '>'}

func (r *pageReader) number(name []byte) int64 {
	n, err := strconv.ParseInt(r.text(name), 10, 64)
	r.unusual = r.unusual || err != nil
	return n
}

func (r *pageReader) flag(name []byte) bool {
	text := r.text(name)
	r.unusual = r.unusual || text != "true" && text != "false"
	return text == "true"
}
