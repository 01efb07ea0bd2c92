package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/web"
)

func serveCommand(s *shared) *cobra.Command {
	var config web.Config
	var address string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the read-only web page",
		Long: "Serve the read-only web page. " +
			"It listens beyond loopback only if --web-config has TLS, and a login or --user-header.",
		Example: "  gpuledger serve --database-url postgres://gpuledger_reader@db/gpuledger\n" +
			"  gpuledger serve --listen :9870 --web-config /etc/gpuledger/web.yml",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			config.DatabaseURL, err = s.urlFor(local.Reader)
			if err != nil {
				return err
			}
			if s.databaseURL == "" { // a login that was not given must not reach the machine's other users
				stack, err := local.Find(s.DataDir())
				if err != nil {
					return errors.New("serve needs --database-url, or a stack that `gpuledger up` runs")
				}
				config.Token = stack.Passwords[local.Web]
			}

			page, err := web.Listen(address, config)
			if err != nil {
				return err
			}
			if err := page.TryLogin(cmd.Context()); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Serving", page.Origin())
			if config.Token != "" {
				fmt.Fprintln(cmd.OutOrStdout(),
					"Unless --web-config has a login, add the ?token= of the link that `gpuledger link` prints.")
			}
			return page.Run(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:9870", "the `address` to serve on")
	cmd.Flags().StringVar(&config.WebConfig, "web-config", "",
		"a Prometheus web configuration `file` with TLS and logins")
	cmd.Flags().StringVar(&config.Proxy.UserHeader, "user-header", "",
		"the `header` in which a login proxy names the user, such as X-Forwarded-User")
	cmd.Flags().StringSliceVar(&config.Proxy.Addresses, "proxies", nil,
		"the `addresses` or ranges from which that proxy connects; all others are refused")
	cmd.Flags().StringSliceVar(&config.Proxy.Operators, "operators", nil,
		"the `users` of that proxy who see all; the others see only their own jobs")
	return cmd
}

func pageAddress(stack local.Address) string { return fmt.Sprint("127.0.0.1:", stack.WebPort) }

// stackPage is the page of up and demo.
func stackPage(stack local.Address) (*web.Server, error) {
	config := web.Config{DatabaseURL: stack.DatabaseURL(local.Reader), Token: stack.Passwords[local.Web]}
	return web.Listen(pageAddress(stack), config)
}

// printStackLink prints nothing unless the command is using the local stack.
func (s *shared) printStackLink(out io.Writer) {
	if stack, err := local.Find(s.DataDir()); err == nil && s.databaseURL == "" {
		fmt.Fprintf(out, "Web page    %s\n", publicLink(stack))
	}
}
