package scenario_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/api"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// No body causes a panic, an answer that is not the protocol's, or a change to what others own.
func FuzzRequestBodies(f *testing.F) {
	const endpoint = `{"dnsName":"app.example.com","recordType":"CNAME","targets":["x.org"],"setIdentifier":"1","recordTTL":5,` +
		`"labels":{"owner":"b"},"providerSpecific":[{"name":"aws/weight","value":"1"},{"name":"alias","value":"true"}]}`
	f.Add("[" + endpoint + ",null,{}]")
	f.Add(`{"create":[` + endpoint + `,null],"updateOld":[{}],"delete":[{"dnsName":"theirs00000.example.com","recordType":"A"}]}`)
	f.Add(`{"updateNew":[{"dnsName":"a-theirs00000.example.com","recordType":"TXT","targets":["x"]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			w.seed("theirs", 1, "a")
			theirs := w.contents(w.zone)
			h := w.sidecar("b").Webhook()
			for _, path := range []string{"/adjustendpoints", "/records"} {
				answer := send(h, http.MethodPost, path, body, "Content-Type", api.MediaType)
				require.Contains(t, []int{200, 204, 400, 500}, answer.Code)
				require.False(t, answer.Code == 500 && answer.Body.Len() == 0, "a panic")
			}
			require.Subset(t, w.contents(w.zone), theirs)
		})
	})
}
