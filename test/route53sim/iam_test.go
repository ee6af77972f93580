package route53sim

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPolicyConditions(t *testing.T) {
	policy := Policy{Names: []string{"*.shop.z", "n?.z", `\052.z`}, Types: []string{"A", "TXT"}, Actions: []string{"CREATE", "DELETE"}}
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		stop := f.Restrict("me", policy)
		for _, denied := range []types.Change{
			Create(a("shop.z")), Create(a("a.shopxz")), Create(a("n10.z")), Create(a("x.n1.z")),
			Create(Set("a.shop.z", "AAAA", 60, "2001:db8::1")), Upsert(a("a.shop.z")),
		} {
			assert.Contains(t, answer(t, f.change(Create(a("n1.z")), denied)), "AccessDenied: User: me is not authorized", Format(*denied.ResourceRecordSet))
		}
		assert.Empty(t, f.list())
		require.NoError(t, f.change(Create(a("N1.z.")), Create(a("*.z")), Create(a("a.b.shop.z"))))

		other := fixture{f.Sim, f.Client("other"), t}
		require.NoError(t, other.change(Upsert(a("shop.z"))))
		stop()
		require.NoError(t, f.change(Delete(a("shop.z"))))
	})
}

func TestADeniedWriteDoesNotLandLate(t *testing.T) {
	f := inProcess(t, Options{})
	f.Restrict("me", Policy{Types: []string{"TXT"}})
	f.HoldWrites(0)
	require.Error(t, f.change(Create(a("a.z"))))
	f.LandLateWrites()
	assert.Empty(t, f.list())
}

func TestTheDocumentedPolicy(t *testing.T) {
	page, err := os.ReadFile("../../docs/iam.md")
	require.NoError(t, err)
	condition := regexp.MustCompile(`"ForAllValues:StringLike": (\{[^}]*\})`).FindSubmatch(page)
	require.NotNil(t, condition)
	var policy Policy
	require.NoError(t, json.Unmarshal(condition[1], &policy))

	f := inProcess(t, Options{})
	f.RemoveZone("Z")
	f.AddZone("example.com", ID("Z"))
	f.Restrict("me", policy)
	require.NoError(t, f.change(Create(a("app.shop.example.com")), Create(Set("a-app.shop.example.com", "TXT", 60, `"claim"`))))
	assert.Contains(t, answer(t, f.change(Create(a("app.example.com")))), "AccessDenied")
	assert.Contains(t, answer(t, f.change(Create(Set("app.shop.example.com", "SPF", 60, `"x"`)))), "AccessDenied")
}
