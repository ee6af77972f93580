package route53

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// ErrNotSent marks a batch that Route 53 never considered.
var ErrNotSent = errors.New("the batch was not sent")

// ErrThrottled marks a request that was still throttled when we gave up.
var ErrThrottled = errors.New("throttled")

// ErrDenied marks a request other than a batch that IAM refused. For a batch, see [Rejection].
var ErrDenied = errors.New("denied")

type denial struct{ error }

func (denial) Is(target error) bool { return target == ErrDenied }

// The outcomes of a request, as the metric labels them.
const (
	outcomeOK        = "ok"
	outcomeThrottled = "throttled"
	outcomeBusy      = "busy" // the zone was taking another batch
	outcomeRejected  = "rejected"
	outcomeDenied    = "denied"
	outcomeError     = "error"
)

func classify(err error) string {
	if err == nil {
		return outcomeOK
	}
	if isDenial(err) {
		return outcomeDenied
	}
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || isUnsigned(err) { // STS's throttling says nothing of Route 53's
		return outcomeError
	}
	switch api.ErrorCode() {
	case "Throttling", "ThrottlingException":
		return outcomeThrottled
	case "PriorRequestNotComplete":
		return outcomeBusy
	case "InvalidChangeBatch", "InvalidInput", "NoSuchHealthCheck", "NoSuchHostedZone",
		"TooManyHealthChecks", "HealthCheckAlreadyExists":
		return outcomeRejected
	}
	return outcomeError
}

// codeOf returns Route 53's code of an error, or "".
func codeOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok && !isUnsigned(err) {
		return api.ErrorCode()
	}
	return ""
}

func isUnsigned(err error) bool {
	_, ok := errors.AsType[*credentialsError](err)
	return ok
}

// lacksCredentials reports whether a request had no credentials, or none that AWS accepts.
// The SDK goes on signing with expired ones while it cannot renew them.
func lacksCredentials(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return isUnsigned(err) ||
		ok && slices.Contains([]string{
			"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "SignatureDoesNotMatch",
		}, api.ErrorCode())
}

// describe says what failed, and what to do about a denial.
func describe(operation string, err error) error {
	if unsigned, ok := errors.AsType[*credentialsError](err); ok {
		return unsigned
	}
	if lacksCredentials(err) {
		return fmt.Errorf("%s: %w; AWS does not accept the credentials, so renew the key or the session that they are from",
			operation, plain(err))
	}
	switch classify(err) {
	case outcomeThrottled, outcomeBusy:
		api, _ := errors.AsType[smithy.APIError](err)
		return fmt.Errorf("%s: %w: %s", operation, ErrThrottled, api.ErrorMessage())
	case outcomeDenied:
		return denial{fmt.Errorf("%s: %w; allow route53:%[1]s in the IAM policy", operation, plain(err))}
	}
	return fmt.Errorf("%s: %w", operation, plain(err))
}

// plain drops request ids and ports from an error, so that a standing problem keeps its text.
func plain(err error) error {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("%s: %s", api.ErrorCode(), api.ErrorMessage())
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cannot reach %v: %w", op.Addr, op.Err)
	}
	if op, ok := errors.AsType[*smithy.OperationError](err); ok {
		return op.Err
	}
	return err
}

// Rejection is Route 53's refusal of a batch. Nothing in the batch happened.
// Route 53 gives its reasons as prose, and may not give all of them.
type Rejection struct {
	Message string
	// Fix says what to do, where the message shows that.
	Fix string
	// Names holds the names that the message blames. Many messages blame none.
	Names []string
	// NotFound holds the sets that could not be deleted because they do not exist.
	NotFound []record.Key
	// Stale is set if a set was not as the batch assumed it to be.
	Stale bool
	// Denied is set if IAM refused. A policy may allow some names and not others.
	Denied bool
	// Quota is set if the zone holds as many sets as it may.
	Quota bool
}

func (r *Rejection) Error() string { return r.About("") }

// About returns the part of the message that concerns a name, and the fix. A message may list a whole batch.
func (r *Rejection) About(name string) string {
	const limit, lead = 500, 100
	text := r.Message
	if len(text) > limit {
		start := min(max(0, strings.Index(text, name)-lead), len(text)-limit)
		text = "..." + strings.ToValidUTF8(text[start:start+limit], "") + "..."
	}
	if r.Fix == "" {
		return text
	}
	return text + "; " + r.Fix
}

func newRejection(err error, changes []record.Change) *Rejection {
	api, _ := errors.AsType[smithy.APIError](err)
	message := api.ErrorMessage()
	if batch, ok := errors.AsType[*types.InvalidChangeBatch](err); ok && len(batch.Messages) > 0 {
		message = strings.Join(batch.Messages, ", ") // the form of before 2018
	}
	if !isDenial(err) {
		return ParseRejection(message)
	}
	// IAM does not say which condition failed.
	fix := "allow route53:ChangeResourceRecordSets for the record and its TXT claim in the IAM policy"
	if slices.ContainsFunc(changes, func(c record.Change) bool { return c.Action == record.Delete }) {
		fix += "; the batch holds a DELETE, " +
			"so the policy must allow that action too: every update deletes the old claim and record"
	}
	return &Rejection{Denied: true, Message: message, Fix: fix}
}

// Entries of a message hold commas and brackets, so they are matched, never split.
var (
	setEntry = regexp.MustCompile(`Tried to (?:create|delete) resource record set \[name='([^' ]+)', type='(\w+)'(?:, set-identifier='(.*?)')?\] but (it was not found|it already exists|the values)`)
	blamed   = regexp.MustCompile(`(?:with DNS name |limit on number of [\w-]+ RRSets for |for a resource record set '\w+ |in Change with \[Action=\w+, Name=)([^\s,'\]]+)`)
)

// ParseRejection reads what it can from the text of a rejection.
func ParseRejection(message string) *Rejection {
	r := &Rejection{Message: message, Fix: fixFor(message), Quota: strings.Contains(message, "MAX_RRSETS_BY_ZONE")}
	for _, m := range setEntry.FindAllStringSubmatch(message, -1) {
		key := record.Key{Name: record.Name(m[1]), Type: m[2], ID: m[3]}
		r.Stale, r.Names = true, append(r.Names, key.Name)
		if m[4] == "it was not found" {
			r.NotFound = append(r.NotFound, key)
		}
	}
	for _, m := range blamed.FindAllStringSubmatch(message, -1) {
		r.Names = append(r.Names, record.Name(m[1]))
	}
	slices.Sort(r.Names)
	r.Names = slices.Compact(r.Names)
	return r
}
