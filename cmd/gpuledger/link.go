package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/read/web"
)

func linkCommand(s *shared) *cobra.Command {
	return &cobra.Command{
		Use:     "link",
		Short:   "Print the link, with its secret token, that opens the local stack's web page",
		Example: "  xdg-open \"$(gpuledger link)\"",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stack, err := s.findStack()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), secretLink(stack))
			return err
		},
	}
}

func secretLink(stack local.Address) string {
	return web.Link("http://"+pageAddress(stack), stack.Passwords[local.Web])
}

func publicLink(stack local.Address) string {
	return fmt.Sprintf("http://%s/ (`gpuledger link` prints the link that opens it)", pageAddress(stack))
}

// linkFor shows the token only to a terminal, as any other output may be a log.
func linkFor(out io.Writer, stack local.Address) string {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return secretLink(stack)
	}
	return publicLink(stack)
}
