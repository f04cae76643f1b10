package census

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
	"example.com/zklock/zkstore/internal/commit"
	"example.com/zklock/zkstore/internal/faketree"
	"example.com/zklock/zkstore/internal/zk/wire"
)

// fill makes containers, and returns the children of each by its path.
func fill(tree *faketree.Tree, containers, children int) map[string][]string {
	made := map[string][]string{}
	var steps []wire.Op
	for i := range containers {
		dir := tree.Paths.Dir(lock.Name(fmt.Sprint("lock-", i)))
		steps = append(steps, wire.Create(string(dir), nil, wire.Container))
		for k := range children {
			child := fmt.Sprintf("child-%04d", k)
			steps = append(steps, wire.Create(dir.Child(child), nil, wire.Persistent))
			made[string(dir)] = append(made[string(dir)], child)
		}
	}
	tree.Apply(steps...)
	return made
}

func walk(tree *faketree.Tree, client *faketree.Client, visit func([]Container) error) (int, error) {
	return Walker{Conn: client, Background: tree.Background}.Walk(tree.Paths.Buckets[:], visit)
}

func TestAWalkVisitsEachContainerOnceAndNothingElse(t *testing.T) {
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		const containers = 60
		unseen := fill(tree, containers, 1)
		// These are no containers, and so many that the buckets take two listings.
		var records []wire.Op
		for i := range listedPerStep {
			records = append(records, wire.Create(fmt.Sprint(tree.Paths.Buckets[100], "/~r", i), nil, wire.Persistent))
		}
		tree.Apply(records...)

		nodes, err := walk(tree, tree.Client(), func(step []Container) error {
			for _, c := range step {
				require.NotEmpty(t, unseen[c.Path], "%s is no container, or came twice", c.Path)
				require.Equal(t, unseen[c.Path], c.Children)
				delete(unseen, c.Path)
			}
			return nil
		})
		require.NoError(t, err)
		require.Empty(t, unseen)
		require.Equal(t, 2*containers, nodes)
	})
}

func TestStepsAreSizedByWhatTheyList(t *testing.T) {
	for _, c := range []struct {
		containers, children int
		want                 []int
	}{
		{120, 1, []int{8, 16, 32, 64}},
		{12, listedPerStep/2 - 1, []int{8, 2, 2}},
	} {
		faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
			fill(tree, c.containers, c.children)
			var sizes []int
			_, err := walk(tree, tree.Client(), func(step []Container) error {
				sizes = append(sizes, len(step))
				return nil
			})
			require.NoError(t, err)
			require.Equal(t, c.want, sizes)
		})
	}
}

func TestAContainerThatGoesDuringAWalkIsLeftOut(t *testing.T) {
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		remaining := fill(tree, 3*firstListings, 1)
		visited := 0
		_, err := walk(tree, tree.Client(), func(step []Container) error {
			visited += len(step)
			for dir, children := range remaining {
				tree.Apply(wire.Delete(dir+"/"+children[0], wire.AnyVersion), wire.Delete(dir, wire.AnyVersion))
			}
			clear(remaining)
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, firstListings, visited)
	})
}

// A count that passed over an error would be too low, and room would be given out twice.
func TestAWalkEndsAtItsFirstError(t *testing.T) {
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		fill(tree, 3*firstListings, 1)
		client := tree.Client()
		refusal := errors.New("the visitor refuses")
		visits := 0
		_, err := walk(tree, client, func([]Container) error {
			visits++
			return refusal
		})
		require.ErrorIs(t, err, refusal)
		require.Equal(t, 1, visits)

		_, err = walk(tree, client, func([]Container) error {
			client.Fail(wire.ErrLost)
			return nil
		})
		require.ErrorIs(t, err, wire.ErrLost)
	})
}

func TestAMissingBucketIsNotAnEmptyOne(t *testing.T) {
	faketree.Run(t, func(t *testing.T, tree *faketree.Tree) {
		tree.Apply(wire.Delete(tree.Paths.Buckets[7], wire.AnyVersion))
		_, err := walk(tree, tree.Client(), func([]Container) error { return nil })
		require.ErrorIs(t, err, commit.ErrNoTree)
	})
}
