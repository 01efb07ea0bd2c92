package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuledger/gpuledger/internal/bus/credentials"
	"github.com/gpuledger/gpuledger/internal/text/hostlist"
)

func credentialsCommand(s *shared) *cobra.Command {
	var request credentials.Request
	var servers []string
	var revoked, secrets string
	cmd := &cobra.Command{
		Use:   "credentials DIRECTORY [HOSTS]",
		Short: "Issue NATS credentials for a list of hosts and for the services",
		Long: "Puts a key in DIRECTORY for each host that the file HOSTS names, " +
			"and for the ingester, the importer and status,\n" +
			"and writes the authorization.conf that lets in every key there. HOSTS may be - for standard input.\n" +
			"Keys that exist are kept. A host that is both revoked and listed gets a new key.",
		Example: "  gpuledger credentials ./credentials hosts.txt --server ledger.example.org\n" +
			"  echo 'gpu[129-160]' | gpuledger credentials ./credentials -\n" +
			"  gpuledger credentials ./credentials --revoke gpu042",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			request.Cluster = s.Cluster
			if len(args) == 2 {
				request.Hosts, err = readHosts(args[1], cmd.InOrStdin())
				if err != nil {
					return fmt.Errorf("read the hosts in %s: %w", args[1], err)
				}
			}

			if revoked != "" {
				if request.Revoked, err = hostlist.Read(strings.NewReader(revoked)); err != nil {
					return fmt.Errorf("read --revoke: %w", err)
				}
			}

			out := cmd.OutOrStdout()
			if secrets != "" {
				if secrets != "nodes" && secrets != "all" {
					return errors.New("--secrets must be nodes or all")
				}
				out = cmd.ErrOrStderr()
			}
			if len(servers) > 0 {
				if err := credentials.IssueServer(args[0], servers); err != nil {
					return err
				}
				fmt.Fprintf(out, "Certificate   new, for %s\n", strings.Join(servers, ", "))
			}

			made, total, err := credentials.Issue(args[0], request)
			if err != nil {
				return err
			}
			authorization := filepath.Join(args[0], credentials.AuthorizationFile)
			fmt.Fprintf(out, "Hosts listed  %d, in cluster %s\n", len(request.Hosts), s.Cluster)
			fmt.Fprintf(out, "Keys          %d new, %d kept\n", made, total-made)
			if len(request.Revoked) > 0 {
				fmt.Fprintf(out, "Revoked       %d\n", len(request.Revoked))
			}
			if secrets != "all" {
				fmt.Fprintf(out, "Next, give each broker %s and reload it.\n", authorization)
			}
			if secrets == "" {
				return nil
			}
			return credentials.WriteSecrets(cmd.OutOrStdout(), args[0], s.Cluster, secrets == "all")
		},
	}
	cmd.Flags().BoolVar(&request.Simulator, "simulator", false, "also issue a key for the simulate command")
	cmd.Flags().BoolVar(&request.Watcher, "watcher", false, "also issue a key for the cluster's watch command")
	cmd.Flags().StringSliceVar(&servers, "server", nil,
		"also issue a TLS certificate for these `names` or addresses, and a login for the web page")
	cmd.Flags().StringVar(&revoked, "revoke", "", "delete the keys of these `hosts`, such as gpu042 or gpu[1-4]")
	cmd.Flags().StringVar(&secrets, "secrets", "",
		"print Kubernetes Secrets for kubectl: those of the `nodes` and their watcher, or all, with the server's")
	return cmd
}

func readHosts(path string, stdin io.Reader) ([]string, error) {
	if path == "-" {
		return hostlist.Read(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return hostlist.Read(file)
}
