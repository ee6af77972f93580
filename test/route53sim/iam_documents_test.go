package route53sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneStatementMustAllowAWholeBatch(t *testing.T) {
	allowing := func(resource, name string) string {
		return `{"Effect": "Allow", "Action": "route53:Change*", "Resource": ["` + resource + `"],
			"Condition": {"ForAllValues:StringLike": {"route53:ChangeResourceRecordSetsNormalizedRecordNames": ["` + name + `"]}}}`
	}
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		iam := f.EnforceIAM()
		require.NoError(t, iam.Attach("me", allowing("arn:aws:route53:::hostedzone/ZOTHER", "*")))
		require.NoError(t, iam.Attach("other", allowing("*", "*")))
		assert.Contains(t, answer(t, f.change(Create(a("a.z")))), "AccessDenied")

		require.NoError(t, iam.Attach("me", `{"Version": "2012-10-17", "Statement": [`+allowing("*", "a.z")+","+allowing("*", "b.z")+"]}"))
		assert.Contains(t, answer(t, f.change(Create(a("a.z")), Create(a("b.z")))), "AccessDenied")
		require.NoError(t, f.change(Create(a("a.z"))))
		require.NoError(t, f.change(Create(a("b.z"))))
		require.Len(t, iam.Denials(), 2)
	})
}

func TestAPolicyThatIsNotModelledIsRefused(t *testing.T) {
	iam := New(Options{}).EnforceIAM()
	for _, document := range []string{
		`{"Effect": "Deny", "Action": "*", "Resource": "*"}`,
		`{"Effect": "Allow", "NotAction": "*", "Resource": "*"}`,
		`{"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}`,
		`{"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {"ForAllValues:StringLike": {"route53:Names": ["a"]}}}`,
		`{"Statement": [`,
	} {
		assert.Error(t, iam.Attach("me", document), document)
	}
}
