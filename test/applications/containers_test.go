//go:build unix

package applications_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// deployment is what a Compose file or a manifest asks a container engine to run.
type deployment struct {
	args     []string
	replicas int
	files    map[string]string // those in /etc/mailpool
	secrets  []string          // the paths at which they are mounted
}

func TestTheComposeFile(t *testing.T) {
	t.Parallel()
	compose := testenv.Program(t, "/usr/local/libexec/mailpool-test/compose/bin/docker-compose")
	var project struct {
		Services map[string]struct {
			Command []string
			Deploy  struct{ Replicas int }
			Secrets []struct{ Target string }
			Volumes []struct{ Source string }
		}
	}
	command := exec.Command(compose, "--file", "../../deploy/compose/compose.yaml", "config", "--format", "json")
	harness.Check(t, json.Unmarshal(must(command.Output()), &project))

	service := project.Services["mailpool"]
	d := deployment{args: service.Command, replicas: service.Deploy.Replicas, files: map[string]string{}}
	for _, secret := range service.Secrets {
		d.secrets = append(d.secrets, secret.Target)
	}
	for _, path := range must(filepath.Glob(filepath.Join(service.Volumes[0].Source, "*"))) {
		d.files[filepath.Base(path)] = string(must(os.ReadFile(path)))
	}
	d.run(t)
}

func TestTheKubernetesManifest(t *testing.T) {
	t.Parallel()
	type container struct {
		Args   []string
		Mounts []struct {
			Name string
			Path string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
	}
	var objects struct { // all the manifest's, decoded over one another
		Data map[string]string
		Spec struct {
			Replicas int
			Strategy struct{ Type string }
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	manifest := yaml.NewDecoder(strings.NewReader(string(must(os.ReadFile("../../deploy/kubernetes.yaml")))))
	for err := error(nil); !errors.Is(err, io.EOF); err = manifest.Decode(&objects) {
		harness.Check(t, err)
	}
	if objects.Spec.Strategy.Type != "Recreate" {
		t.Errorf("the strategy is %q", objects.Spec.Strategy.Type)
	}
	pod := objects.Spec.Template.Spec.Containers[0]
	d := deployment{args: pod.Args, replicas: objects.Spec.Replicas, files: objects.Data}
	for _, name := range []string{"store", "smtp_password", "app_token", "admin_token"} {
		d.secrets = append(d.secrets, pod.Mounts[1].Path+"/"+name)
	}
	d.run(t)
}

var composeStore = regexp.MustCompile(`(?m)^store: postgres:.*$`)

// run starts the replicas as plain processes, with a folder in place of /, and a database and an SMTP
// server of its own.
func (d deployment) run(t *testing.T) {
	s := newSite(t, "memory")
	store := pgtest.URL(t)
	login := &inbox.Auth{Mechanisms: []string{"PLAIN"}, Username: "shop@example.com", Password: "smtp_password"}
	server := must(inbox.Start(inbox.Options{Auth: login}))
	defer server.Close()
	for _, path := range d.secrets { // each holds its own name
		harness.Check(t, os.MkdirAll(s.path(filepath.Dir(path)), 0o700))
		s.write(path, strings.Replace(filepath.Base(path), "store", store, 1)+"\n")
	}
	local := strings.NewReplacer("${file:/", "${file:"+s.dir+"/",
		"name: main\n", fmt.Sprintf("name: main\n    port: %d\n    security: none\n", server.Port()),
		"smtp.example.com", "127.0.0.1")
	for name, text := range d.files {
		s.write(name, composeStore.ReplaceAllLiteralString(local.Replace(text), "store: "+store))
	}

	var replicas []*replica
	for range d.replicas {
		command := exec.Command(harness.Binary(t), append(slices.Clone(d.args), "--listen", "127.0.0.1:0")...)
		command.Dir = s.dir
		replicas = append(replicas, &replica{site: s, Process: harness.StartCommand(t, command)})
	}
	s.equal("how many replicas there are", len(replicas), 2)
	const mail = `{"model": "welcome", "to": "ada@example.com", "params": {"name": "Ada"}, "key": "k"}`
	for _, r := range replicas {
		s.equal("/readyz", r.request("", "GET", "/readyz", ""), http.StatusOK)
		s.equal("a send", r.request("app_token", "POST", "/v1/messages", mail), http.StatusAccepted)
	}
	harness.Eventually(t, "the mail to arrive", func() bool { return server.Count() > 0 })
	s.equal("the subject", server.Messages()[0].Subject, "Welcome, Ada")

	s.write(d.secrets[slices.IndexFunc(d.secrets, regexp.MustCompile("app_token$").MatchString)], "rotated")
	harness.Run(t, "reload", fmt.Sprint(replicas[0].PID()))
	s.equal("the old token", replicas[0].request("app_token", "GET", "/v1/models", ""), http.StatusUnauthorized)
	s.equal("the new token", replicas[0].request("rotated", "GET", "/v1/models", ""), http.StatusOK)
	for _, r := range replicas {
		r.Stop()
		r.AwaitSuccess()
		s.equal("how long it drains for", r.logged("draining")["for"], "30s")
	}
	s.equal("how many arrived", server.Count(), 1)
}

// replica is a service that logs JSON.
type replica struct {
	site *site
	*harness.Process
}

// logged returns the record with a message, or nil. It fails the test if any line is not JSON.
func (r *replica) logged(message string) (found map[string]any) {
	for line := range strings.Lines(r.Stderr()) {
		var record map[string]any
		harness.Check(r.site, json.Unmarshal([]byte(line), &record))
		if record["msg"] == message {
			found = record
		}
	}
	return found
}

func (r *replica) request(token, method, path, body string) (status int) {
	harness.Eventually(
		r.site,
		"the replica to listen",
		func() bool { return r.Exited() || r.logged("listening") != nil },
	)
	request := must(http.NewRequest(method, fmt.Sprint(r.logged("listening")["url"], path), strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	harness.Check(r.site, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestAFailureToStartIsLoggedAsJSONToo(t *testing.T) {
	t.Parallel()
	r := replica{newSite(t, "memory"), harness.Start(t, "serve", "--log-format", "json", "-c", "absent.yaml")}
	r.site.equal("the exit status", r.Wait(), 2)
	const message = "reading the config: open absent.yaml: no such file or directory"
	r.site.equal("the level", r.logged(message)["level"], "ERROR")
}
