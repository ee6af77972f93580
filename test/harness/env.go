package harness

import (
	"os"
	"strings"
)

// AWSEnv returns the variables that keep a process's SDK on a loopback endpoint, with dummy credentials.
func AWSEnv(endpointURL, actor string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpointURL, "AWS_ENDPOINT_URL_ROUTE_53=" + endpointURL, "AWS_ENDPOINT_URL_STS=" + endpointURL,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false", "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + actor, "AWS_SECRET_ACCESS_KEY=dummy", "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Isolate gives this process such an environment, with an endpoint that nothing listens on. Call it from TestMain.
func Isolate() {
	for _, entry := range AWSEnv("http://127.0.0.1:1", "dummy") {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	_ = os.Unsetenv("AWS_CA_BUNDLE") // no endpoint of ours uses TLS, and each new client would parse the bundle
}
