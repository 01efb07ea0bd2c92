package collector

import (
	"errors"
	"net"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus/probesocket"
	"github.com/gpuledger/gpuledger/internal/daemon/outage"
)

func (p *probeSource) accept() {
	for {
		conn, err := p.Probes.AcceptUnix()
		if err != nil {
			if errors.Is(err, net.ErrClosed) || !outage.Sleep(p.ctx, 100*time.Millisecond) {
				return
			}
			continue // out of descriptors, for the moment
		}

		peer, err := probesocket.Peer(conn)
		var q *quota
		if err == nil {
			q, err = p.quotas.admit(peer.Uid)
		}
		if err != nil {
			_ = conn.Close()
			p.refuse(peer.Pid, peer.Uid, err)
			continue
		}

		p.readers.Go(func() {
			defer p.quotas.leave(q)
			p.serve(conn, peer.Pid, q)
		})
	}
}

func (p *probeSource) refuse(pid int32, uid uint32, reason error) {
	p.refusals.Inc()
	p.refusalLog.Do(func() { p.Logger.Warn("refused a probe", "pid", pid, "uid", uid, "error", reason) })
}
