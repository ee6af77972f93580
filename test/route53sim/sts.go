package route53sim

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/smithy-go"
)

const stsNamespace = "https://sts.amazonaws.com/doc/2011-06-15/"

type wireRole struct {
	KeyID      string    `xml:"AssumeRoleResult>Credentials>AccessKeyId"`
	Secret     string    `xml:"AssumeRoleResult>Credentials>SecretAccessKey"`
	Token      string    `xml:"AssumeRoleResult>Credentials>SessionToken"`
	Expiration time.Time `xml:"AssumeRoleResult>Credentials>Expiration"`
	ARN        string    `xml:"AssumeRoleResult>AssumedRoleUser>Arn"`
}

// assumeRole lets anyone assume any role; a hook can refuse. Requests signed with
// the credentials that it issues have the role's ARN as their actor.
func assumeRole(c *Client, r *http.Request) (any, error) {
	if r.PostFormValue("Action") != string(OpAssumeRole) {
		return unknownOperation(c, r)
	}
	call := Call{Actor: c.actor, Op: OpAssumeRole, RoleARN: r.PostFormValue("RoleArn"), ExternalID: r.PostFormValue("ExternalId"), Session: r.PostFormValue("RoleSessionName")}
	return serve(r.Context(), c.sim, call, func(Fault) (*wireRole, error) {
		if call.RoleARN == "" {
			return nil, &smithy.GenericAPIError{Code: "ValidationError", Message: "RoleArn is required"}
		}
		sum := sha256.Sum256([]byte(call.RoleARN))
		keyID := fmt.Sprintf("ROLE%X", sum[:8])
		c.sim.locked(func() { c.sim.roles[keyID] = call.RoleARN })
		return &wireRole{keyID, "simulated", "simulated", time.Now().Add(time.Hour).UTC().Truncate(time.Second), call.RoleARN}, nil
	})
}
