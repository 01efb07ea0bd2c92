package codeobject

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A program can load these from any directory.
var stockPlugin = regexp.MustCompile(`^lib(miopen_plugin|hipblaslt_plugin|hip_kernel_provider|rocke_client)\.so$`)

func isBackend(file string) bool { return strings.HasPrefix(path.Base(file), "libhipdnn_backend.so") }

// notePlugins records the hipDNN engine plugins among a process's files, once the backend is there too.
func (p *watched) notePlugins(files []string) {
	backend := slices.IndexFunc(files, isBackend)
	if backend < 0 {
		return
	}

	chosen := p.Env["HIPDNN_PLUGIN_DIR"]
	if chosen != "" && !path.IsAbs(chosen) {
		chosen = path.Join(path.Dir(files[backend]), chosen)
	}

	plugins := append([]string{}, p.record.Plugins...)
	for _, file := range files {
		stem, _, isLibrary := strings.Cut(path.Base(file), ".so")
		dir, name := path.Dir(file), stem+".so"
		isInPluginDir := strings.HasSuffix(dir, "/hipdnn_plugins/engines") || dir == path.Clean(chosen)
		isPlugin := isInPluginDir || stockPlugin.MatchString(name)
		if isLibrary && isPlugin && len(plugins) < maxPlugins && !slices.Contains(plugins, name) {
			plugins = append(plugins, name)
		}
	}

	if p.record.Plugins == nil || len(plugins) > len(p.record.Plugins) {
		slices.Sort(plugins)
		p.record.Plugins = plugins
		p.changed = true
	}
}
