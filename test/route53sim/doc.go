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
// [Sim.ListenDNS] and [Sim.Resolve] answer DNS queries by weights, failover and health.
// [Sim.Probe] finds that health, and dials only the loopback addresses given to [Sim.MapHost].
//
// Every fault is built on [Sim.Intercept]. Where AWS's behaviour is not known,
// [Readings] selects among the candidates.
//
// Each rule has its source beside it. name#n is a GitHub thread, and cdk-preflight
// is github.com/badmintoncryer/cdk-preflight, which records AWS's replies to real deploys.
//
// # Not modelled
//
//   - Where a DNS query comes from: the policies that go by place choose any healthy member.
//     Nor is there any delay before a change is answered.
//   - More than one health checker, the request interval, updates to a check, private
//     checks, and the verdict of any check that has no endpoint.
//   - Signatures, and all of IAM but [Sim.Restrict] and [IAM]. Any credentials are accepted.
//   - VPC associations, delegation sets, DNSSEC, traffic policies, zone tiers,
//     Change History, and the two guardrails that count queries.
//   - Whether a CIDR collection, a well-formed Local Zone group or a subdivision of
//     Ukraine exists, and CNAME or alias loops longer than one step.
//   - The zone ids of alias targets other than CloudFront, Global Accelerator, and
//     S3 and Elastic Beanstalk in their older regions.
//   - Value syntax of DS, HTTPS, NAPTR, SOA, SSHFP, SVCB and TLSA, of CAA but for its
//     tag, and of the host names in values.
//   - The order of XML elements in a request.
//   - The SDK's own retries and parameter checks, in [Client].
//
// Error texts for which no report was found are marked "wording invented".
package route53sim
