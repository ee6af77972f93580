package route53sim

import (
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// wireConfig hides the embedded fields that need a wrapping element, or must be left out when empty.
type wireConfig struct {
	types.HealthCheckConfig
	ChildHealthChecks            *wireChildren
	Regions                      *wireRegions
	EndpointType                 types.EndpointType                 `xml:",omitempty"`
	InsufficientDataHealthStatus types.InsufficientDataHealthStatus `xml:",omitempty"`
}

type (
	wireChildren struct{ ChildHealthCheck []string }
	wireRegions  struct{ Region []types.HealthCheckRegion }
)

func (w *wireConfig) config() *types.HealthCheckConfig {
	if w == nil {
		return nil
	}
	c := w.HealthCheckConfig
	c.EndpointType, c.InsufficientDataHealthStatus = w.EndpointType, w.InsufficientDataHealthStatus
	if w.ChildHealthChecks != nil {
		c.ChildHealthChecks = w.ChildHealthChecks.ChildHealthCheck
	}
	if w.Regions != nil {
		c.Regions = w.Regions.Region
	}
	return &c
}

type wireCheck struct {
	ID                 string `xml:"Id"`
	CallerReference    string
	HealthCheckConfig  wireConfig
	HealthCheckVersion int64
}

func checkToWire(check *types.HealthCheck) wireCheck {
	c := check.HealthCheckConfig
	w := wireConfig{HealthCheckConfig: *c, EndpointType: c.EndpointType, InsufficientDataHealthStatus: c.InsufficientDataHealthStatus}
	if len(c.ChildHealthChecks) > 0 {
		w.ChildHealthChecks = &wireChildren{c.ChildHealthChecks}
	}
	if len(c.Regions) > 0 {
		w.Regions = &wireRegions{c.Regions}
	}
	return wireCheck{*check.Id, *check.CallerReference, w, *check.HealthCheckVersion}
}

type wireCheckResult struct{ HealthCheck wireCheck }

type wireChecksPage struct {
	Checks      []wireCheck `xml:"HealthChecks>HealthCheck"`
	Marker      *string
	IsTruncated bool
	NextMarker  *string
	MaxItems    *int32
}

func createCheck(c *Client, r *http.Request) (any, error) {
	var in struct {
		CallerReference   *string
		HealthCheckConfig *wireConfig
	}
	if err := readXML(r, &in); err != nil {
		return nil, err
	}
	out, err := c.CreateHealthCheck(r.Context(), &route53.CreateHealthCheckInput{CallerReference: in.CallerReference, HealthCheckConfig: in.HealthCheckConfig.config()})
	if err != nil {
		return nil, err
	}
	return created{*out.Location, wireCheckResult{checkToWire(out.HealthCheck)}}, nil
}

func getCheck(c *Client, r *http.Request) (any, error) {
	out, err := c.GetHealthCheck(r.Context(), &route53.GetHealthCheckInput{HealthCheckId: new(r.PathValue("id"))})
	if err != nil {
		return nil, err
	}
	return wireCheckResult{checkToWire(out.HealthCheck)}, nil
}

func listChecks(c *Client, r *http.Request) (any, error) {
	out, err := c.ListHealthChecks(r.Context(), &route53.ListHealthChecksInput{Marker: query(r, "marker"), MaxItems: maxItems(r)})
	if err != nil {
		return nil, err
	}
	page := wireChecksPage{nil, out.Marker, out.IsTruncated, out.NextMarker, out.MaxItems}
	for i := range out.HealthChecks {
		page.Checks = append(page.Checks, checkToWire(&out.HealthChecks[i]))
	}
	return page, nil
}

func deleteCheck(c *Client, r *http.Request) (any, error) {
	_, err := c.DeleteHealthCheck(r.Context(), &route53.DeleteHealthCheckInput{HealthCheckId: new(r.PathValue("id"))})
	return struct{}{}, err
}

func changeTags(c *Client, r *http.Request) (any, error) {
	var in struct {
		Add    []types.Tag `xml:"AddTags>Tag"`
		Remove []string    `xml:"RemoveTagKeys>Key"`
	}
	if err := readXML(r, &in); err != nil {
		return nil, err
	}
	_, err := c.ChangeTagsForResource(r.Context(), &route53.ChangeTagsForResourceInput{
		ResourceType: types.TagResourceType(r.PathValue("type")), ResourceId: new(r.PathValue("id")), AddTags: in.Add, RemoveTagKeys: in.Remove,
	})
	return struct{}{}, err
}

func checkStatus(c *Client, r *http.Request) (any, error) {
	out, err := c.GetHealthCheckStatus(r.Context(), &route53.GetHealthCheckStatusInput{HealthCheckId: new(r.PathValue("id"))})
	if err != nil {
		return nil, err
	}
	return struct {
		Observations []types.HealthCheckObservation `xml:"HealthCheckObservations>HealthCheckObservation"`
	}{out.HealthCheckObservations}, nil
}
