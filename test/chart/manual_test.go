//go:build e2e

package chart

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/manual"
)

// With no kubelet, no pod gets ready and no hook ends.
var waiting = regexp.MustCompile(` --wait --timeout \w+`)

// Each page's commands run in a shell, in an empty directory that has the chart and the user's values.
func TestTheManualsHelmCommandsRun(t *testing.T) {
	t.Parallel()
	c, official := kubetest.Start(t), kubetest.OfficialChart(t, "v0.21.0")
	dir := filepath.Dir(writeFile(t, "my-values.yaml", "{txtOwnerId: blue, policy: sync}"))
	for _, name := range []string{"charts", "deploy"} {
		path, err := filepath.Abs(root + name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	run := func(line string) {
		line = waiting.ReplaceAllString(line, "")
		shell := exec.CommandContext(t.Context(), "sh", "-c", line+" --no-hooks")
		shell.Dir, shell.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + c.AdminKubeconfig(t)}
		out, err := shell.CombinedOutput()
		require.NoError(t, err, "%s\n%s", line, out)
	}
	const uninstall, fromRepository = "helm uninstall external-dns -n external-dns", "external-dns --repo https://kubernetes-sigs.github.io/external-dns/"
	pages := manual.Pages(t)
	install := manual.Commands(pages["docs/install.md"], "helm")[0].Line
	for name, page := range pages {
		commands := manual.Commands(page, "helm")
		switch {
		case len(commands) == 0:
			continue
		case name == "docs/switch.md":
			run("helm install external-dns " + official + " -n external-dns --create-namespace --values my-values.yaml")
		case name != "docs/install.md":
			run(install)
		}
		for _, command := range commands {
			if strings.Contains(command.Line, fromRepository) {
				run(uninstall)
			}
			run(strings.Replace(command.Line, fromRepository, official, 1))
		}
		run(uninstall)
	}
}

func TestTheManualsYAMLIsAccepted(t *testing.T) {
	t.Parallel()
	c := kubetest.Start(t)
	c.InstallDNSEndpoints(t)
	for name, page := range manual.Pages(t) {
		for _, block := range manual.Blocks(page, "yaml") {
			if strings.HasPrefix(block, "metadata:") {
				block = "apiVersion: v1\nkind: ConfigMap\n" + block + "  name: any\n"
			}
			if strings.Contains(block, "EXTERNAL_DNS_JOURNAL") {
				continue // these are the official chart's values, which officialWithJournal runs
			}
			if !strings.HasPrefix(block, "apiVersion:") {
				_, err := template(t, required, block)
				require.NoError(t, err, name)
				continue
			}
			for _, o := range documents(t, block) {
				o.SetNamespace("default")
				require.NoError(t, c.Client.Create(t.Context(), o, client.DryRunAll, client.FieldValidation("Strict")), name)
			}
		}
	}
}
