package workloadsim_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

var (
	cluster, group = new(awssim.DefaultCluster), new("pool")
	shop           = workloadsim.Workload{Name: "shop", Replicas: 2}
)

// A scene is a cluster with a group of two healthy Nodes, and clients for both sides.
type scene struct {
	*workloadsim.Cluster

	t    *testing.T
	aws  *awssim.Sim
	eks  *eks.Client
	kube *kubernetes.Clientset
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func play(t *testing.T, test func(*scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &scene{t: t, aws: awssim.New(awssim.Options{Durations: awssim.RealisticDurations()})}
		s.Cluster = workloadsim.New(s.aws, *cluster)
		s.eks = eks.NewFromConfig(aws.Config{Region: awssim.DefaultRegion, HTTPClient: s.aws, Credentials: credentials.NewStaticCredentialsProvider("KEY", "secret", "")})
		s.kube = s.client("k8s-aws-v1.signed")
		must(s.eks.CreateNodegroup(t.Context(), &eks.CreateNodegroupInput{
			ClusterName: cluster, NodegroupName: group, NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
			ReleaseVersion: new(awssim.PreviousRelease), ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(1)), DesiredSize: new(int32(2)), MaxSize: new(int32(4))},
		}))
		s.run(3 * time.Minute)
		test(s)
	})
}

func (s *scene) client(token string) *kubernetes.Clientset {
	return must(kubernetes.NewForConfig(&rest.Config{
		Host: "https://127.0.0.1:1", Transport: s.Cluster, BearerToken: token, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"},
	}))
}

func (s *scene) run(d time.Duration) {
	end := time.Now().Add(d)
	for due := s.Step(); !due.IsZero() && due.Before(end); due = s.Step() {
		time.Sleep(time.Until(due))
	}
	time.Sleep(time.Until(end))
}

func (s *scene) want(what string, want, got any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func (s *scene) start(w workloadsim.Workload, maxUnavailable ...int) {
	s.Apply(w)
	for i, most := range maxUnavailable {
		s.SetBudget(workloadsim.Budget{Name: w.Name + strings.Repeat("-too", i), Workload: w.Name, MaxUnavailable: most})
	}
	s.run(time.Minute)
}

func (s *scene) podsOn(node string) []corev1.Pod {
	return must(s.kube.CoreV1().Pods("").List(s.t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})).Items
}

func (s *scene) evict(name string, options *metav1.DeleteOptions) error {
	return s.kube.CoreV1().Pods(workloadsim.DefaultNamespace).EvictV1(s.t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name}, DeleteOptions: options})
}

func (s *scene) patch(node, body string) error {
	_, err := s.kube.CoreV1().Nodes().Patch(s.t.Context(), node, types.MergePatchType, []byte(body), metav1.PatchOptions{})
	return err
}

func (s *scene) roll() ekstypes.UpdateStatus {
	must(s.eks.UpdateNodegroupVersion(s.t.Context(), &eks.UpdateNodegroupVersionInput{ClusterName: cluster, NodegroupName: group}))
	s.run(time.Hour)
	return s.aws.Snapshot().Group(*group).Updates[0].Status
}

func (s *scene) causes() []awssim.Cause {
	var all []awssim.Cause
	for _, k := range s.Kills() {
		all = append(all, k.Cause)
	}
	return all
}

func TestNodesAreListedInPagesAndPatchedOnCondition(t *testing.T) {
	play(t, func(s *scene) {
		first := must(s.kube.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{Limit: 1}))
		second := must(s.kube.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{Limit: 1, Continue: first.Continue}))
		s.want("pages", true, len(second.Items) == 1 && second.Continue == "" && second.Items[0].Name != first.Items[0].Name)

		n := first.Items[0]
		cordon := `{"metadata":{"resourceVersion":"` + n.ResourceVersion + `","annotations":{"a":"b"}},"spec":{"unschedulable":true}}`
		must(0, s.patch(n.Name, cordon))
		s.want("a stale patch", true, kerrors.IsConflict(s.patch(n.Name, cordon)))
		s.want("another field", true, kerrors.IsBadRequest(s.patch(n.Name, `{"spec":{"taints":[]}}`)))
		s.start(shop)
		s.want("pods on the cordoned Node", 1, len(s.podsOn(n.Name)))
		must(0, s.patch(second.Items[0].Name, `{"metadata":{"annotations":{"a":"b"}}}`))
		must(0, s.patch(second.Items[0].Name, `{"metadata":{"annotations":null}}`))
		must(0, s.patch(n.Name, `{"metadata":{"annotations":{"a":null}},"spec":{"unschedulable":null}}`))
		s.want("marks", false, slices.ContainsFunc(s.Nodes(), func(n workloadsim.Node) bool { return n.Cordoned || len(n.Annotations) > 0 }))
	})
}

func TestOnlyTheProvidersRoleIsServed(t *testing.T) {
	play(t, func(s *scene) {
		list := func(kube *kubernetes.Clientset) error {
			_, err := kube.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
			return err
		}
		may := func(verb string) bool {
			return must(s.kube.AuthorizationV1().SelfSubjectAccessReviews().Create(s.t.Context(), &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: "nodes"}},
			}, metav1.CreateOptions{})).Status.Allowed
		}
		_, allPods := s.kube.CoreV1().Pods("").List(s.t.Context(), metav1.ListOptions{})
		s.want("all pods", true, kerrors.IsForbidden(allPods))
		s.want("a deletion", true, kerrors.IsForbidden(s.kube.CoreV1().Nodes().Delete(s.t.Context(), s.Nodes()[0].Name, metav1.DeleteOptions{})))
		s.want("no token", true, kerrors.IsUnauthorized(list(s.client(""))))
		s.want("reviews", []bool{true, false}, []bool{may("patch"), may("delete")})
		s.SetAccess(workloadsim.Forbidden)
		s.want("with no role", true, kerrors.IsForbidden(list(s.kube)) && !may("patch"))
		s.SetAccess(workloadsim.Unreachable)
		s.want("unreachable", true, strings.Contains(list(s.kube).Error(), "connection refused"))
	})
}

func TestEvictionsKeepToBudgets(t *testing.T) {
	play(t, func(s *scene) {
		s.start(shop, 1)
		s.want("another pod's UID", true, kerrors.IsConflict(s.evict("shop-1", metav1.NewPreconditionDeleteOptions("other"))))
		must(0, s.evict("shop-1", nil))
		cause, _ := kerrors.StatusCause(s.evict("shop-2", nil), policyv1.DisruptionBudgetCause)
		s.want("the second", "The disruption budget shop needs 1 healthy pods and has 1 currently", cause.Message)
		s.want("ready", int32(1), must(s.kube.AppsV1().ReplicaSets("team-a").Get(s.t.Context(), "shop", metav1.GetOptions{})).Status.ReadyReplicas)
		s.run(time.Minute)
		s.want("allowed later", int32(1), must(s.kube.PolicyV1().PodDisruptionBudgets("team-a").List(s.t.Context(), metav1.ListOptions{})).Items[0].Status.DisruptionsAllowed)
		s.start(shop, 1, 1)
		s.want("under two budgets", true, kerrors.IsInternalError(s.evict("shop-2", nil)))
		s.want("evictions", 1, len(s.Evictions()))
	})
}

func TestEachKindReplacesItsPodsInItsOwnWay(t *testing.T) {
	for kind, want := range map[workloadsim.Kind][2]int{workloadsim.ReplicaSet: {2, 1}, workloadsim.Job: {2, 1}, workloadsim.StatefulSet: {1, 1}, workloadsim.Bare: {1, 0}} {
		play(t, func(s *scene) {
			s.start(workloadsim.Workload{Name: "one", Kind: kind})
			must(0, s.evict(s.Pods()[0].Name, nil))
			atOnce := len(s.Pods())
			s.run(time.Minute)
			s.want("pods of a "+string(kind)+", at once and later", want, [2]int{atOnce, len(s.Pods())})
		})
	}
}

func TestAJobThatHasEndedIsNotKilled(t *testing.T) {
	play(t, func(s *scene) {
		s.start(workloadsim.Workload{Name: "report", Kind: workloadsim.Job, RunsFor: 30 * time.Second})
		s.want("its phase", corev1.PodSucceeded, s.podsOn(s.Pods()[0].Node)[1].Status.Phase)
		must(s.eks.DeleteNodegroup(s.t.Context(), &eks.DeleteNodegroupInput{ClusterName: cluster, NodegroupName: group}))
		s.run(time.Hour)
		s.want("kills", 0, len(s.Kills()))
	})
}

func TestAPodOnADeadNodeIsEvictedAndNeverGoes(t *testing.T) {
	play(t, func(s *scene) {
		s.start(shop, 1)
		lost := s.Pods()[0]
		s.KillNode(lost.Node)
		must(0, s.evict(lost.Name, nil))
		s.run(time.Hour)
		s.want("it is still there", true, s.podsOn(lost.Node)[1].DeletionTimestamp != nil)
		s.want("ready", 2, s.Ready("shop"))
	})
}

func TestEKSRollsWithinBudgetsAndDeletesWithout(t *testing.T) {
	play(t, func(s *scene) {
		s.start(shop, 1)
		s.want("the roll", ekstypes.UpdateStatusSuccessful, s.roll())
		s.want("moved by EKS", true, len(s.Evictions()) >= 2 && s.Evictions()[0].ByEKS && s.Ready("shop") == 2)
		must(s.eks.DeleteNodegroup(s.t.Context(), &eks.DeleteNodegroupInput{ClusterName: cluster, NodegroupName: group}))
		s.run(time.Hour)
		s.want("kills", []awssim.Cause{awssim.ByDeletion}, s.causes())
	})
	play(t, func(s *scene) {
		s.start(shop, 0)
		s.want("a blocked roll", ekstypes.UpdateStatusFailed, s.roll())
		s.want("its evictions and kills", 0, len(s.Evictions())+len(s.Kills()))
	})
}

func TestEKSNoticesOnlyNodesThatAreNotReady(t *testing.T) {
	for flaw, want := range map[workloadsim.Flaw]ekstypes.UpdateStatus{
		workloadsim.NeverJoins: ekstypes.UpdateStatusFailed, workloadsim.NeverReady: ekstypes.UpdateStatusFailed,
		workloadsim.KeepsStartupTaint: ekstypes.UpdateStatusSuccessful, workloadsim.DaemonUnready: ekstypes.UpdateStatusSuccessful,
		workloadsim.BreaksWorkloads: ekstypes.UpdateStatusSuccessful,
	} {
		play(t, func(s *scene) {
			s.start(shop)
			well := func() bool { return s.Nodes()[0].Healthy && s.Ready("shop") == 2 }
			cure := s.Spoil(flaw, func(m awssim.Machine) bool { return m.Release == awssim.DefaultRelease })
			s.want("a roll to an image that "+string(flaw), want, s.roll())
			s.want("all is well", want == ekstypes.UpdateStatusFailed, well())
			cure()
			s.run(time.Minute)
			s.want("all is well once cured", true, well())
		})
	}
}

func TestANoExecuteTaintKillsWhatDoesNotTolerateIt(t *testing.T) {
	play(t, func(s *scene) {
		s.start(shop, 0)
		s.start(workloadsim.Workload{Name: "tough", Tolerates: []string{"gpu"}})
		must(s.eks.UpdateNodegroupConfig(s.t.Context(), &eks.UpdateNodegroupConfigInput{
			ClusterName: cluster, NodegroupName: group,
			Taints: &ekstypes.UpdateTaintsPayload{AddOrUpdateTaints: []ekstypes.Taint{{Key: new("gpu"), Effect: ekstypes.TaintEffectNoExecute}}},
		}))
		s.run(time.Hour)
		s.want("kills", []awssim.Cause{workloadsim.ByTaint, workloadsim.ByTaint}, s.causes())
		s.want("ready", []int{0, 1}, []int{s.Ready("shop"), s.Ready("tough")})
	})
}

func TestTheAutoscalerFollowsPodsAndSparesMarkedNodes(t *testing.T) {
	play(t, func(s *scene) {
		s.SetAutoscaler(true)
		s.start(workloadsim.Workload{Name: "shop", Replicas: 9})
		s.want("Nodes for nine pods", 3, len(s.Nodes()))
		s.start(workloadsim.Workload{Name: "shop", Replicas: 99})
		s.run(time.Hour)
		s.want("Nodes at the maximum", 4, len(s.Nodes()))
		s.want("no tick while nothing can change", true, s.Step().IsZero())
		for _, n := range s.Nodes()[:2] {
			s.Annotate(n.Name, workloadsim.ScaleDownDisabled, "true")
		}
		s.Remove("shop")
		s.run(9 * time.Minute)
		s.want("Nodes that were lately needed", 4, len(s.Nodes()))
		s.run(2 * time.Minute)
		s.want("Nodes that are marked", 2, len(s.Nodes()))
	})
}
