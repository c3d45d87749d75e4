//go:build unix

package input_test

import (
	"fmt"
	"strings"
)

const (
	apply     = "kubectl-hstage apply "
	render    = "kubectl-hstage autoscaler render --offline -f f"
	rollOut   = "HCLOUD_TOKEN=$TOKEN kubectl-hstage autoscaler registries -f f"
	inventory = "ansible-hcloud-inventory "
	heat      = "OS_AUTH_URL=http://127.0.0.1:1 OS_USERNAME=a OS_PASSWORD=b " + inventory + "--source heat"
	clouds    = "OS_CLOUD=a OS_CLIENT_CONFIG_FILE=f " + heat
	kubeSetup = "kubectl-hstage f"

	object     = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
	configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n"
	jsonObject = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`
	connection = `{"kubectl_opts": "--server=http://127.0.0.1:1", `

	aliasBomb        = "aliases expand to more than 500000 values"
	manifestValues   = "f: more than the limit of 2000000 values"
	manifestCount    = "more than the limit of 100000 documents"
	manifestObjects  = "more than the limit of 100000 objects"
	manifestKeys     = "more than the limit of 20000 keys in one mapping"
	manifestObject   = "the object is larger than the limit of 3 MiB"
	manifestDocument = "the document has more than the limit of 550000 keys and values"
)

// bomb stands for 9^13 values.
var bomb = func() string {
	lines := []byte("x-0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := range 12 {
		lines = fmt.Appendf(lines, "x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return string(lines)
}()

// ordinary is a document of 100 values.
var ordinary = object + "a:\n" + strings.Repeat("- {b: c}\n", 32) + "---\n"

func plain(content string) files { return files{"f": {start: content}} }

func repeated(start, part string, times int, end string) files {
	return files{"f": {start: start, part: part, times: times, end: end}}
}

func kustomized(f files) files {
	f["kustomization.yaml"] = text{start: "resources: [f]"}
	return f
}

func copies(n int, content text) files {
	all := files{}
	for i := range n {
		all[fmt.Sprint(i, ".yaml")] = content
	}
	return all
}

func (f files) with(name, content string) files {
	f[name] = text{start: content}
	return f
}

// keys gives each of its lines a key of its own.
func keys(start string, n int, format string) files {
	return files{"f": {start: start, numbered: format, times: n}}
}

func autoscaler(k3s, more string) files {
	return plain(`cluster: demo
hetzner: {network: $NETWORK, image: 2}
autoscaler: {version: v1.34.5}
pools: [{name: a, server_type: cx23, location: fsn1, max: 1}]
k3s: {server: "https://10.0.0.2:6443", version: v1.34.3+k3s1, ` + k3s + "}\n" + more)
}

var hostile = []attempt{
	{"manifests/endless file", apply + "-f /dev/zero", nil, "/dev/zero: larger than the limit of 64 MiB"},
	{"manifests/endless pipe", apply + "-f -", nil, "stdin: larger than the limit of 64 MiB"},
	{"manifests/endless URL", apply + "-f $URL/a.yaml", nil, "$URL/a.yaml: larger than the limit of 64 MiB"},
	{"manifests/deep YAML", apply + "-f f", repeated(object+"a: ", "[", 1_000_000, ""), "f:4: nested more than 500 levels deep"},
	{"manifests/deep JSON", apply + "-f f", repeated("", `{"a":`, 1_000_000, ""), "f:1: nested more than 500 levels deep"},
	{"manifests/values", apply + "-f f", repeated(object+"a:\n", strings.Repeat("- ", 400)+"x\n", 80_000, ""), manifestValues},
	{"manifests/documents", apply + "-f f", repeated("", "a\n---\n", 900_000, ""), "f: more than the limit of 100000 documents"},
	{"manifests/alias bomb", apply + "-f f", plain(object + bomb), "f:9: " + aliasBomb},
	{"manifests/many alias bombs", apply + "-f .", copies(200, text{start: object + bomb}), "0.yaml:9: " + aliasBomb},
	{"manifests/JSON objects in a row", apply + "-f f", repeated("", jsonObject+"\n", 100_001, ""), "f: " + manifestCount},
	{"manifests/items in YAML", apply + "-f f", repeated("kind: List\nitems:\n", "- apiVersion: v1\n  kind: A\n  metadata: {name: a}\n", 100_001, ""), "f: " + manifestObjects},
	{"manifests/items in JSON", apply + "-f f", repeated(`{"kind":"List","items":[`, jsonObject+",", 100_000, jsonObject+"]}"), "f: " + manifestObjects},
	{"manifests/items in many Lists", apply + "-f f", repeated("", `{"kind":"List","items":[`+strings.Repeat(jsonObject+",", 100)+jsonObject+"]}\n", 1000, ""), "f: " + manifestObjects},
	{"manifests/objects in many files", apply + "-f .", copies(11, text{part: object + "---\n", times: 10_000}), "9.yaml: " + manifestCount},
	{"manifests/values in many files", apply + "-f .", copies(11, text{part: ordinary, times: 2000}), "more than the limit of 2000000 values"},
	{"manifests/many large files", apply + "-f .", copies(33, text{start: object + "a: ", part: "x", times: 2 << 20}), "larger than the limit of 64 MiB"},
	{"manifests/alias bomb after many documents", apply + "-f f", repeated("", ordinary, 19_000, object+bomb), aliasBomb},
	{"manifests/alias bomb after much text", apply + "-f f", repeated("", object+"a: "+strings.Repeat("x", 1<<20)+"\n---\n", 63, object+bomb), aliasBomb},
	{"manifests/alias bomb after many files", apply + "-f .", copies(19, text{part: ordinary, times: 1000}).with("z.yaml", object+bomb), "z.yaml:9: " + aliasBomb},
	{"manifests/alias bomb that ends a document", apply + "-f f", repeated(object+"a:\n", "- {b}\n", 183_000, bomb), aliasBomb},
	{"manifests/alias bomb that ends a huge document", apply + "-f f", repeated(object+"a:\n", "- b\n", 1_990_000, bomb), "f:1: " + manifestDocument},
	{"manifests/deep after many documents", apply + "-f f", repeated("", ordinary, 19_000, object+"a: "+strings.Repeat("[", 501)), "nested more than 500 levels deep"},
	{"manifests/deep last item", apply + "-f f", repeated("kind: List\nitems:\n", "- a:\n"+strings.Repeat("  - b\n", 98), 10_000, "- "+strings.Repeat("[", 501)), "f:990003: nested more than 500 levels deep"},
	{"manifests/keys", apply + "-f f", repeated(object+"a: {", "b,", 274_000, "}"), "f:4: " + manifestKeys},
	{"manifests/keys after much text", apply + "-f f -f z.yaml", repeated("", object+"a: "+strings.Repeat("x", 1<<20)+"\n---\n", 62, "").with("z.yaml", object+"a: {"+strings.Repeat("b,", 274_000)+"}"), "z.yaml:4: " + manifestKeys},
	{"manifests/large object", apply + "-f f", repeated(configMap+"  a: ", "x", 16_000_000, ""), "f:1: " + manifestObject},
	{"manifests/huge object", apply + "-f f", repeated(configMap+"  a: ", "x", 60_000_000, ""), "f:1: the document is larger than the limit of 16 MiB"},

	{"kustomize/endless URL", apply + "-k .", files{"kustomization.yaml": {start: "resources: ['$URL/a.yaml']"}}, "$URL/a.yaml: larger than the limit of 64 MiB"},
	{"kustomize/deep", apply + "-k .", kustomized(repeated(object+"a: ", "[", 1_000_000, "")), "f:4: nested more than 500 levels deep"},
	{"kustomize/values", apply + "-k .", kustomized(repeated(object+"a: [", "1,", 20_000_000, "]")), manifestValues},
	{"kustomize/alias bomb", apply + "-k .", kustomized(plain(object + bomb)), "f:9: " + aliasBomb},
	{"kustomize/alias bomb after a fault", apply + "-k .", kustomized(plain(object + "a: !b c\n" + bomb)), "f:10: " + aliasBomb},
	{"kustomize/alias bomb in a patch", apply + "-k .", files{"kustomization.yaml": {start: fmt.Sprintf("patches: [{patch: %q}]", object+bomb)}}, "inline YAML:9: " + aliasBomb},
	{"kustomize/alias bomb after many files", apply + "-k .", repeated("", ordinary, 19_000, "").with("g", object+bomb).with("kustomization.yaml", "resources: [f, g]"), "g:9: " + aliasBomb},
	{"kustomize/huge ConfigMap", apply + "-k .", kustomized(keys(configMap, 380_000, "  k%06d: v\n")), "f:1: " + manifestDocument},
	{"kustomize/keys", apply + "-k .", kustomized(keys(configMap, 20_001, "  k%06d: v\n")), "f:5: " + manifestKeys},
	{"kustomize/large object", apply + "-k .", kustomized(keys(configMap, 4900, "  k%d: "+strings.Repeat("v", 1000)+"\n")), "f:1: " + manifestObject},
	{"kustomize/values of an object", apply + "-k .", kustomized(repeated(object+"a:\n", "- b\n", 540_000, "")), "f:1: the object has more than the limit of 100000 values"},
	{"kustomize/large patch", apply + "-k .", repeated(`[{"op": "add", "path": "/a", "value": "`, "x", 4_900_000, `"}]`).with("kustomization.yaml", "patches: [{path: f}]"), "f:1: " + manifestObject},
	{"kustomize/generator's files", apply + "-k .", repeated("", "x", 1<<20, "").with("kustomization.yaml", "configMapGenerator: [{name: a, files: [a=f, b=f, c=f, d=f]}]"), "kustomization.yaml:1: " + manifestObject},
	{"kustomize/generator's envs", apply + "-k .", keys("", 200_000, "k%d=v\n").with("kustomization.yaml", "configMapGenerator: [{name: a, envs: [f]}]"), "f: " + manifestKeys},
	{"kustomize/generator's literals", apply + "-k .", files{"kustomization.yaml": {start: "configMapGenerator:\n- name: a\n  literals:\n", numbered: "  - k%d=v\n", times: 100_000}}, "kustomization.yaml:4: " + manifestKeys},

	{"inventory/endless file", inventory + "/dev/zero", nil, "/dev/zero: larger than the limit of 1 MiB"},
	{"inventory/endless request", inventory + "--ansible-plugin", nil, "the plugin's request: larger than the limit of 4 MiB"},
	{"inventory/deep", inventory + "f", repeated("stage: ", "[", 1_000_000, ""), "f:1: nested more than 64 levels deep"},
	{"inventory/values", inventory + "f", repeated("x-a: {", "a,", 524_000, "}"), "f:1: more than the limit of 200000 values"},
	{"inventory/alias bomb", inventory + "f", plain(bomb), "f:6: " + aliasBomb},
	{"inventory/long key", inventory + "f", repeated("service_groups:\n  ? "+strings.Repeat("k", 100_000)+"\n  : [", "a,", 100_000, "]"), "f:3: the keys that lead to this value are longer than the limit of 512 bytes"},
	{"inventory/sources", inventory + "f", repeated("sources: [", "{},", 100_000, "]"), "f:1: sources has 100000 entries, more than the limit of 1000"},

	{"stage/endless file", "kubectl-hstage plan -f /dev/zero", nil, "/dev/zero: larger than the limit of 1 MiB"},
	{"stage/alias bomb", "kubectl-hstage plan -f f", plain(bomb), "f:6: " + aliasBomb},
	{"stage/endless user data", "kubectl-hstage plan -f f", plain("stage: a\nservers: {a: {count: 1000, user_data_file: /dev/zero}}"), "/dev/zero: larger than the limit of 128 KiB"},
	{"stage/resources", "kubectl-hstage plan -f f", plain("stage: a\nserver_defaults: {count: 1000}\nservers: {a: , b: , c: , d: , e: , f: , g: , h: , i: , j: , k: }"), "more than the limit of 10000 resources"},
	{"autoscaler/endless file", "kubectl-hstage autoscaler render --offline -f /dev/zero", nil, "/dev/zero: larger than the limit of 1 MiB"},
	{"autoscaler/deep", render, repeated("pools: ", "[", 1_000_000, ""), "f:1: nested more than 64 levels deep"},
	{"autoscaler/alias bomb", render, plain(bomb), "f:6: " + aliasBomb},
	{"autoscaler/pools", render, repeated("pools: [", "{},", 100_000, "]"), "f:1: pools has 100000 entries, more than the limit of 1000"},
	{"autoscaler/endless token", render, autoscaler("token_file: /dev/zero", ""), "f:5: k3s.token_file: /dev/zero: larger than the limit of 1 MiB"},
	{"autoscaler/endless registries", render, autoscaler("registries_file: /dev/zero", ""), "f:5: k3s.registries_file: /dev/zero: larger than the limit of 1 MiB"},
	{"autoscaler/alias bomb in registries", render, autoscaler(fmt.Sprintf("registries: %q", bomb), ""), "f:5: k3s.registries:6: " + aliasBomb},
	{"autoscaler/endless node file", render, autoscaler("", "nodes: {files: [{path: /a, source: /dev/zero}]}"), "/dev/zero is over 1 MiB"},

	{"ssh/endless known_hosts", rollOut, autoscaler("registries: {mirrors: {a: }}", "ssh: {known_hosts_file: /dev/zero}"), "/dev/zero: larger than the limit of 64 MiB"},
	{"ssh/endless key", rollOut, autoscaler("registries: {mirrors: {a: }}", "ssh: {key_file: /dev/zero}"), "/dev/zero: larger than the limit of 1 MiB"},

	{"heat/endless INI", "HEAT_INVENTORY_CONFIG=/dev/zero " + heat, nil, "/dev/zero: larger than the limit of 1 MiB"},
	{"heat/INI bomb", "HEAT_INVENTORY_CONFIG=f " + heat, repeated("[DEFAULT]\na = "+strings.Repeat("$b", 9999)+"\nb = "+strings.Repeat("$c", 9999)+"\nc = x\n", "stack = $a\n", 50_000, ""), "f:3: the value refers to itself, or grows too large"},
	{"heat/long pattern", "HEAT_INVENTORY_CONFIG=f " + heat, repeated("[DEFAULT]\ngroup_regex = ", `\pL{999}`, 100_000, ""), "f:2: group_regex: longer than the limit of 4096 bytes"},
	{"heat/endless clouds.yaml", "OS_CLOUD=a OS_CLIENT_CONFIG_FILE=/dev/zero " + heat, nil, "/dev/zero: larger than the limit of 1 MiB"},
	{"heat/deep clouds.yaml", clouds, repeated("clouds: ", "[", 1_000_000, ""), "f:1: nested more than 64 levels deep"},
	{"heat/alias bomb in clouds.yaml", clouds, plain(bomb), "f:6: " + aliasBomb},
	{"heat/endless CA", "OS_CACERT=/dev/zero " + heat, nil, "/dev/zero: larger than the limit of 4 MiB"},
	{"heat/endless certificate", "OS_CERT=/dev/zero " + heat, nil, "/dev/zero: larger than the limit of 4 MiB"},

	{"token/endless HCLOUD_TOKEN_FILE", "HCLOUD_TOKEN_FILE=/dev/zero hcloud-server name=a", nil, "/dev/zero: larger than the limit of 64 KiB"},
	{"token/endless api_token_file", inventory + "f", plain("api_token_file: /dev/zero"), "/dev/zero: larger than the limit of 64 KiB"},
	{"token/endless cli.toml", "HCLOUD_CONFIG=/dev/zero " + inventory, nil, "/dev/zero: larger than the limit of 64 KiB"},
	{"token/dotted cli.toml", "HCLOUD_CONFIG=f " + inventory, repeated("", "a.", 32_000, "a = 1"), "f:1: a line longer than the limit of 1024 bytes"},
	{"token/deep cli.toml", "HCLOUD_CONFIG=f " + inventory, repeated("", "a={\n", 16_000, ""), "f:501: more than the limit of 500 braces and dots"},

	{"modules/endless file", "hcloud-server /dev/zero", nil, "/dev/zero: larger than the limit of 16 MiB"},
	{"modules/endless pipe", "kubectl-hstage -", nil, "stdin: larger than the limit of 16 MiB"},
	{"modules/deep", "hcloud-server f", repeated(`{"name": `, "[", 400_000, ""), "nested more than the limit of 10000 levels deep"},
	{"modules/values", "hcloud-server f", repeated(`{"servers": [`, "1,", 8_000_000, "1]}"), "f: the arguments hold more than the limit of 500000 values"},
	{"modules/entries", "hcloud-server f", repeated(`{"servers": [`, `{"a":1},`, 240_000, "1]}"), "servers has 240001 entries, more than the limit of 20000"},
	{"modules/long dict as text", "hcloud-server f", repeated(`{"name": "a", "labels": "{`, "''", 8_000_000, `}"}`), "as text it may have no more than 1 MiB"},
	{"modules/deep list for text", "hcloud-server f", repeated(`{"name": "a", "state": `+strings.Repeat("[", 9000)+`"`, "a", 4_000_000, `"`+strings.Repeat("]", 9000)+"}"), "value of state must be one of"},
	{"modules/endless manifest", kubeSetup, plain(connection + `"file": "/dev/zero"}`), "/dev/zero: larger than the limit of 64 MiB"},
	{"modules/alias bomb", kubeSetup, plain(fmt.Sprintf(connection+`"definition": %q}`, object+bomb)), "definition:9: " + aliasBomb},
	{"modules/deep definition", kubeSetup, repeated(connection+`"definition": `+strings.Repeat("[", 9990)+jsonObject, "]", 9990, "}"), "definition is nested more than 500 levels deep"},
	{"modules/entries of a definition", kubeSetup, repeated(connection+`"definition": [`, jsonObject+",", 20_000, jsonObject+"]}"), "definition has 20001 entries in one list, more than the limit of 20000"},
	{"modules/items of a definition", kubeSetup, repeated(connection+`"definition": {"kind": "List", "items": [`, jsonObject+",", 20_000, jsonObject+"]}}"), "definition has 20001 entries in one list"},
	{"modules/documents of a definition", kubeSetup, repeated(connection+`"definition": [`, `"`+strings.Repeat(`a: b\n---\n`, 1000)+`",`, 101, `""]}`), "definition[100]: " + manifestCount},
	{"modules/large definition", kubeSetup, repeated(connection+`"definition": {"kind": "A", "a": "`, "x", 4_900_000, `"}}`), "definition: " + manifestObject},
}
