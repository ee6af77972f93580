package route53sim

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
)

const (
	apiRoot   = "/2013-04-01"
	namespace = "https://route53.amazonaws.com/doc/2013-04-01/"
	maxBody   = 8 << 20
)

// Handler serves Route 53's XML protocol, and STS's AssumeRole. A request's actor
// is its access key id, or the role's ARN if its credentials came from AssumeRole.
func (s *Sim) Handler() http.Handler { return s.HandlerFor("") }

// HandlerFor is Handler with actor in place of the access key id. An assumed role
// is still its own actor.
func (s *Sim) HandlerFor(actor string) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern, space string, op Op, answer func(*Client, *http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			body, err := answer(s.Client(s.actorOf(r, actor)), r)
			if err != nil {
				writeError(w, space, err)
				return
			}
			code := http.StatusOK
			if made, ok := body.(created); ok {
				code, body = http.StatusCreated, made.body
				w.Header().Set("Location", made.location)
			}
			writeXML(w, code, space, string(op)+"Response", body)
		})
	}
	route("GET "+apiRoot+"/hostedzone", namespace, OpListZones, listZones)
	route("POST "+apiRoot+"/hostedzone", namespace, OpCreateZone, createZone)
	route("GET "+apiRoot+"/hostedzone/{id}", namespace, OpGetZone, getZone)
	route("GET "+apiRoot+"/hostedzone/{id}/rrset", namespace, OpListSets, listSets)
	route("POST "+apiRoot+"/hostedzone/{id}/rrset", namespace, OpChange, changeSets)
	route("POST "+apiRoot+"/hostedzone/{id}/rrset/{$}", namespace, OpChange, changeSets) // as the AWS CLI spells it
	route("GET "+apiRoot+"/change/{id}", namespace, OpGetChange, getChange)
	route("POST "+apiRoot+"/tags/{type}", namespace, OpListTags, listTags)
	route("POST "+apiRoot+"/tags/{type}/{id}", namespace, OpChangeTags, changeTags)
	route("GET "+apiRoot+"/healthcheck", namespace, OpListChecks, listChecks)
	route("POST "+apiRoot+"/healthcheck", namespace, OpCreateCheck, createCheck)
	route("GET "+apiRoot+"/healthcheck/{id}", namespace, OpGetCheck, getCheck)
	route("GET "+apiRoot+"/healthcheck/{id}/status", namespace, OpCheckStatus, checkStatus)
	route("DELETE "+apiRoot+"/healthcheck/{id}", namespace, OpDeleteCheck, deleteCheck)
	route("POST /{$}", stsNamespace, OpAssumeRole, assumeRole)
	route("/", namespace, "", unknownOperation)
	return mux
}

// created is a reply with the status 201.
type created struct {
	location string
	body     any
}

func (s *Sim) actorOf(r *http.Request, fixed string) string {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	keyID, _, _ := strings.Cut(credential, "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.roles[keyID], fixed, keyID, "anonymous")
}

func writeXML(w http.ResponseWriter, code int, space, root string, body any) {
	w.Header().Set("Content-Type", "text/xml")
	w.Header().Set("X-Amzn-Requestid", requestID)
	w.WriteHeader(code)
	// A write fails only if the caller has gone.
	_, _ = io.WriteString(w, xml.Header)
	_ = xml.NewEncoder(w).EncodeElement(body, xml.StartElement{Name: xml.Name{Space: space, Local: root}})
}

func writeError(w http.ResponseWriter, space string, err error) {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		panic(http.ErrAbortHandler) // net/http closes the connection, quietly
	}
	if batch, ok := errors.AsType[*types.InvalidChangeBatch](err); ok && len(batch.Messages) > 0 {
		writeXML(w, status(api), space, "InvalidChangeBatch", wireLegacyError{batch.Messages, requestID})
		return
	}
	side := "Sender"
	if status(api) >= http.StatusInternalServerError {
		side = "Receiver"
	}
	writeXML(w, status(api), space, "ErrorResponse", wireError{side, api.ErrorCode(), api.ErrorMessage(), requestID})
}

// readXML reads the body to its end, or net/http would not notice a caller that
// gives up on a hung request.
func readXML(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = xml.Unmarshal(body, into)
	}
	if err != nil {
		return invalidInput("Invalid XML ; %v", err)
	}
	return nil
}

func query(r *http.Request, name string) *string {
	if q := r.URL.Query(); q.Has(name) {
		return new(q.Get(name))
	}
	return nil
}

func maxItems(r *http.Request) *int32 {
	text := query(r, "maxitems")
	if text == nil {
		return nil
	}
	n, _ := strconv.ParseInt(*text, 10, 32) // what is no number becomes 0, which is rejected
	return new(int32(n))
}

func unknownOperation(_ *Client, r *http.Request) (any, error) {
	return nil, &smithy.GenericAPIError{Code: "UnknownOperationException", Message: "route53sim does not model " + r.Method + " " + r.URL.Path}
}

func listZones(c *Client, r *http.Request) (any, error) {
	out, err := c.ListHostedZones(r.Context(), &route53.ListHostedZonesInput{
		Marker: query(r, "marker"), MaxItems: maxItems(r), HostedZoneType: types.HostedZoneType(r.URL.Query().Get("hostedzonetype")),
	})
	if err != nil {
		return nil, err
	}
	return wireZonesPage{out.HostedZones, out.Marker, out.IsTruncated, out.NextMarker, out.MaxItems}, nil
}

func createZone(c *Client, r *http.Request) (any, error) {
	var in route53.CreateHostedZoneInput
	if err := readXML(r, &in); err != nil {
		return nil, err
	}
	out, err := c.CreateHostedZone(r.Context(), &in)
	if err != nil {
		return nil, err
	}
	return created{*out.Location, wireResult{out.HostedZone, out.ChangeInfo, delegationToWire(out.DelegationSet)}}, nil
}

func getZone(c *Client, r *http.Request) (any, error) {
	out, err := c.GetHostedZone(r.Context(), &route53.GetHostedZoneInput{Id: new(r.PathValue("id"))})
	if err != nil {
		return nil, err
	}
	return wireResult{HostedZone: out.HostedZone, DelegationSet: delegationToWire(out.DelegationSet)}, nil
}

func listSets(c *Client, r *http.Request) (any, error) {
	out, err := c.ListResourceRecordSets(r.Context(), &route53.ListResourceRecordSetsInput{
		HostedZoneId: new(r.PathValue("id")), MaxItems: maxItems(r),
		StartRecordName: query(r, "name"), StartRecordType: types.RRType(r.URL.Query().Get("type")), StartRecordIdentifier: query(r, "identifier"),
	})
	if err != nil {
		return nil, err
	}
	page := wireSetsPage{nil, out.IsTruncated, out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier, out.MaxItems}
	for _, set := range out.ResourceRecordSets {
		page.Sets = append(page.Sets, toWire(set))
	}
	return page, nil
}

func changeSets(c *Client, r *http.Request) (any, error) {
	var in wireBatch
	if err := readXML(r, &in); err != nil {
		return nil, err
	}
	batch := &types.ChangeBatch{Comment: in.Comment}
	for _, change := range in.Changes {
		batch.Changes = append(batch.Changes, types.Change{Action: change.Action, ResourceRecordSet: change.ResourceRecordSet.set()})
	}
	out, err := c.ChangeResourceRecordSets(r.Context(), &route53.ChangeResourceRecordSetsInput{HostedZoneId: new(r.PathValue("id")), ChangeBatch: batch})
	if err != nil {
		return nil, err
	}
	return wireResult{ChangeInfo: out.ChangeInfo}, nil
}

func getChange(c *Client, r *http.Request) (any, error) {
	out, err := c.GetChange(r.Context(), &route53.GetChangeInput{Id: new(r.PathValue("id"))})
	if err != nil {
		return nil, err
	}
	return wireResult{ChangeInfo: out.ChangeInfo}, nil
}

func listTags(c *Client, r *http.Request) (any, error) {
	var in struct {
		IDs []string `xml:"ResourceIds>ResourceId"`
	}
	if err := readXML(r, &in); err != nil {
		return nil, err
	}
	out, err := c.ListTagsForResources(r.Context(), &route53.ListTagsForResourcesInput{ResourceType: types.TagResourceType(r.PathValue("type")), ResourceIds: in.IDs})
	if err != nil {
		return nil, err
	}
	var reply wireTagSets
	for _, set := range out.ResourceTagSets {
		reply.Sets = append(reply.Sets, wireTagSet{set.ResourceType, set.ResourceId, set.Tags})
	}
	return reply, nil
}
