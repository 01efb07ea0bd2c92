package web

import (
	"fmt"
	"slices"
)

// A host is drawn in rows: its sockets, its cards with their partitions, and the XGMI links as arcs below.
const (
	cardWidth, cardPitch = 132, 142
	cardTop, cardHead    = 84, 62
	wholeHeight          = 64
	partitionHeight      = 23
)

type drawing struct {
	Width, Height int
	HasUnknown    bool
	HasClosed     bool // some GPU is drained or withheld
	Sockets       []socket
	Cards         []card
	Arcs          []arc
	Hives         []hive
}

type box struct{ X, Y, Width, Height int }

type socket struct {
	box
	NodeID      int
	Cores       *int
	MemoryBytes *int64
}

type card struct {
	box
	PCIAddress, Model, Processor, Mode string
	Firmware, VBIOS, Driver            string
	NUMANode, CUCount                  *int
	VRAMBytes                          *int64
	Hive                               *int // numbered from 1 on each host
	Busy                               *int // in a sample of the last minutes
	Partitions                         []partition
	Wire                               string // the path to its socket
	IsMissing                          bool
	Faults                             []finding // the gravest first
}

type partition struct {
	box
	PCIAddress, State       string
	NodeID, Others          int // Others counts the jobs on it beyond the one that is named
	JobKey, JobID, UserName string
}

type link struct{ From, To, Bandwidth string }

type arc struct {
	link
	Path string
}

type hive struct {
	box
	Number, Cards int
}

// draw places cards, which come in order of NUMA node, hive and address. It returns nil if there are none.
func draw(sockets []socket, cards []card, partitions []partition, links []link) *drawing {
	if len(cards) == 0 {
		return nil
	}
	d := &drawing{Cards: slices.Clone(cards)}
	d.HasUnknown = slices.ContainsFunc(partitions, func(p partition) bool { return p.State == "unknown" })
	d.HasClosed = slices.ContainsFunc(partitions, func(p partition) bool {
		return p.State == "drained" || p.State == "withheld"
	})
	bottom := d.placeCards(partitions)
	d.placeSockets(sockets)
	bottom = d.placeArcs(links, bottom)
	d.Height = d.placeHives(bottom)
	return d
}

func (d *drawing) placeCards(partitions []partition) (bottom int) {
	height := wholeHeight
	for i := range d.Cards {
		c := &d.Cards[i]
		for _, p := range partitions {
			if p.PCIAddress == c.PCIAddress {
				c.Partitions = append(c.Partitions, p)
			}
		}
		height = max(height, len(c.Partitions)*partitionHeight)
	}
	for i := range d.Cards {
		c := &d.Cards[i]
		c.box = box{i * cardPitch, cardTop, cardWidth, cardHead + height + 4}
		pitch := height / max(len(c.Partitions), 1)
		for n := range c.Partitions {
			c.Partitions[n].box = box{6, cardHead + n*pitch, cardWidth - 12, pitch - 3}
		}
	}
	d.Width = len(d.Cards)*cardPitch - (cardPitch - cardWidth)
	return cardTop + cardHead + height + 4
}

// placeSockets spreads each socket over its cards. Those that have none go to the right.
func (d *drawing) placeSockets(sockets []socket) {
	for _, s := range sockets {
		s.box = box{Height: 48}
		for i := range d.Cards {
			c := &d.Cards[i]
			if c.NUMANode == nil || *c.NUMANode != s.NodeID {
				continue
			}
			if s.Width == 0 {
				s.X = c.X
			}
			s.Width = c.X + c.Width - s.X
			c.Wire = fmt.Sprintf("M%d %dV%d", c.X+cardWidth/2, s.Height, cardTop)
		}
		if s.Width == 0 {
			s.X = d.Width + cardPitch - cardWidth
			s.Width = cardWidth
			d.Width += cardPitch
		}
		d.Sockets = append(d.Sockets, s)
	}
}

func (d *drawing) placeArcs(links []link, top int) (bottom int) {
	column := func(address string) int {
		return slices.IndexFunc(d.Cards, func(c card) bool { return c.PCIAddress == address })
	}
	bottom = top
	for _, l := range links {
		left := min(column(l.From), column(l.To))
		right := max(column(l.From), column(l.To))

		// A longer link leaves nearer the card's middle and dips deeper, so that the links of one card do not cross.
		depth := 6 + 80*(right-left)/len(d.Cards)
		inset := 56 - 56*(right-left)/len(d.Cards)
		from := left*cardPitch + cardWidth/2 + inset
		to := right*cardPitch + cardWidth/2 - inset
		path := fmt.Sprintf("M%d %dA%d %d 0 0 0 %d %d", from, top, (to-from)/2, depth, to, top)
		d.Arcs = append(d.Arcs, arc{l, path})
		bottom = max(bottom, top+depth)
	}
	return bottom
}

func (d *drawing) placeHives(top int) (bottom int) {
	bottom = top
	for number := 1; number <= len(d.Cards); number++ {
		inHive := func(i int) bool { return d.Cards[i].Hive != nil && *d.Cards[i].Hive == number }
		for _, cards := range stretches(len(d.Cards), inHive) {
			width := (cards.length()-1)*cardPitch + cardWidth
			d.Hives = append(d.Hives, hive{box{cards.from * cardPitch, top + 8, width, 24}, number, cards.length()})
			bottom = top + 32
		}
	}
	return bottom
}
