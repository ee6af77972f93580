// Package route53sim simulates AWS Route 53 for tests. It is written from AWS's
// documentation and from public reports, and has never been compared with AWS
// itself. It shares no code with the sidecar, so it cannot share its mistakes.
//
// One [Sim] has two front ends. [Sim.Handler] speaks the XML protocol to the real
// SDK. [Sim.Client] has the SDK client's methods and errors with no HTTP, and
// works inside a testing/synctest bubble.
//
//	sim := route53sim.New(route53sim.Options{})
//	zone := sim.AddZone("example.com")
//	sim.Put(zone, route53sim.Set("app.example.com", "A", 300, "192.0.2.1"))
//	sim.LoseReplies(1)
//	server := httptest.NewServer(sim.Handler())
//
// Every fault is built on [Sim.Intercept]. Where AWS's behaviour is not known,
// [Readings] selects among the candidates.
//
// # Not modelled
//
//   - DNS itself: nothing answers queries, and health checks are only known ids.
//   - Signatures, IAM policies and condition keys. Any credentials are accepted.
//   - VPC associations, delegation sets, DNSSEC, traffic policies, zone tiers,
//     change guardrails and Change History.
//   - Whether an alias target outside the zone, a region, a location or a CIDR
//     collection exists, and alias loops longer than one step.
//   - Value syntax of types other than A, AAAA, MX, SRV, TXT and SPF, and any
//     respelling of a TXT value between a write and a listing.
//   - The order of XML elements in a request.
//   - The SDK's own retries and parameter checks, in [Client].
//
// Error texts for which no report was found are marked "wording invented".
package route53sim
