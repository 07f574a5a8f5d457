// Package connect reaches a server in the way that its settings call for. Each way is a package below this one.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/egress"
	"mcpbridge/bridge/connect/packages"
	"mcpbridge/bridge/connect/process"
	"mcpbridge/bridge/connect/remote"
	"mcpbridge/bridge/connect/sandbox"
	"mcpbridge/bridge/connect/wasm"
	"mcpbridge/bridge/connect/wasmtime"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
)

// Connector starts processes and modules, and dials remote servers. It is safe for concurrent use.
type Connector struct {
	launcher   *process.Launcher
	packages   *packages.Store
	log        *slog.Logger
	modules    *wasm.Engine
	components *wasmtime.Compiler
	// refusals has the *egress.Refusals of each server, by its name.
	refusals sync.Map
}

// New makes a connector that keeps compiled modules and installed packages in the state folder.
func New(stateDir string, log *slog.Logger) *Connector {
	launcher, compiled := process.NewLauncher(), filepath.Join(stateDir, "wasm")
	installed, _ := filepath.Abs(filepath.Join(stateDir, "packages")) // it fails only where no process can start
	return &Connector{
		packages: packages.NewStore(installed, launcher), log: log,
		launcher: launcher, modules: wasm.NewEngine(compiled, log), components: &wasmtime.Compiler{Launcher: launcher, Dir: compiled},
	}
}

// Dial reaches one process of a server.
func (c *Connector) Dial(ctx context.Context, settings *config.Settings, request launch.Spec) (upstream.Transport, error) {
	server := request.Server
	inWasmtime, err := needsWasmtime(server)
	if err := cmp.Or(err, makeOwnFolders(server)); err != nil {
		return nil, err
	}
	var child upstream.Child
	switch {
	case server.URL != "":
		return remote.New(server, request.Tokens, settings.MaxResult)
	case inWasmtime:
		return c.dialWasmtime(ctx, settings, request)
	case server.Wasm != "":
		spec := wasm.SpecFor(settings, server)
		spec.Stderr = request.Stderr
		child, err = c.modules.Start(ctx, spec)
	default:
		child, err = c.startCommand(ctx, settings, request)
	}
	if err != nil {
		return nil, err
	}
	return upstream.NewPipe(child, settings.MaxResult), nil
}

func (c *Connector) dialWasmtime(ctx context.Context, settings *config.Settings, request launch.Spec) (upstream.Transport, error) {
	if err := Check(settings, request.Server); err != nil {
		return nil, err
	}
	program, err := c.components.Load(ctx, c.confinement(settings, request), request.Stderr)
	if err != nil {
		return nil, err
	}
	start := func() (upstream.Transport, error) {
		guest, err := program.Start()
		if err != nil {
			return nil, err
		}
		return upstream.NewPipe(guest, settings.MaxResult), nil
	}
	if confined(request.Server).Sandbox.Fuel > 0 {
		return upstream.NewPerCall(start, request.Renewed), nil
	}
	return start()
}

func (c *Connector) confinement(settings *config.Settings, request launch.Spec) sandbox.Confinement {
	kept, _ := c.refusals.LoadOrStore(request.Server.Name, egress.NewRefusals(request.Report))
	refusals := kept.(*egress.Refusals)
	refusals.ReportTo(request.Report) // a reload may have replaced the server
	return sandbox.Confinement{Server: confined(request.Server), Settings: settings, Resolver: net.DefaultResolver, Refusals: refusals}
}

// Close ends the installs that are under way, and what watches over the processes, once they have all gone.
func (c *Connector) Close() {
	c.packages.Close()
	c.launcher.Close()
}

// Check reports why a server's sandbox or module would keep it from starting, as far as that shows without starting it.
func Check(settings *config.Settings, server *config.Server) error {
	inWasmtime, err := needsWasmtime(server)
	if err == nil && inWasmtime {
		_, err = wasmtime.Find()
	}
	if err == nil && server.Wasm != "" {
		err = wasm.Check(wasm.SpecFor(settings, server))
	}
	if err == nil && (inWasmtime || server.Confined || server.Wasm == "" && server.Sandbox != nil) {
		err = sandbox.Confinement{Server: confined(server), Settings: settings}.Check()
	}
	return err
}

func needsWasmtime(server *config.Server) (bool, error) {
	if server.Wasm == "" {
		return false, nil
	}
	isComponent, err := wasm.HoldsComponent(server.Wasm)
	box := confined(server).Sandbox
	if err == nil && !isComponent && len(box.Connect) > 0 {
		err = errors.New("sandbox.connect needs a component: a core module has no network")
	}
	return isComponent || box.Fuel > 0, err
}

// confined gives a component that is granted nothing its empty sandbox.
func confined(server *config.Server) *config.Server {
	if server.Sandbox != nil || server.Confined {
		return server
	}
	copied := *server
	copied.Sandbox = &config.Sandbox{}
	return &copied
}

// makeOwnFolders makes the folders of a server's user, and the working folder if that lies inside one.
func makeOwnFolders(server *config.Server) error {
	for _, folder := range []string{server.UserDir, server.ServerDir} {
		if folder == "" {
			continue
		}
		if err := makeFolder(folder, server.Cwd); err != nil {
			return err
		}
	}
	return nil
}

func makeFolder(folder, cwd string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("cannot make the user's folder: %w; set usersDir to a folder that the bridge may write", errors.Unwrap(err))
	}
	inside, err := filepath.Rel(folder, cwd)
	if err != nil || !filepath.IsLocal(inside) {
		return nil
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(inside, 0o700), root.Close())
}
