// A defaulting webhook for PrestoCluster, as Kubebuilder scaffolds one.
package main

import (
	"context"
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

var log = ctrl.Log.WithName("prestocluster-resource")

type defaulter struct{}

// Default applies what src/operators/presto/defaults.ts does to a new object.
func (defaulter) Default(_ context.Context, cluster *PrestoCluster) error {
	log.Info("Defaulting for PrestoCluster", "name", cluster.GetName())
	spec := &cluster.Spec
	orDefault(&spec.Name, cluster.GetName())
	orDefault(&spec.Image, "docker.io/prestodb/presto:0.293")
	orDefault(&spec.Workers, ptr.To[int32](2))
	orDefault(&spec.ServiceType, "ClusterIP")
	orDefault(&spec.CoordinatorConfig, &Role{})
	orDefault(&spec.WorkerConfig, &Role{})
	if spec.Autoscaling != nil {
		orDefault(&spec.Autoscaling.MinWorkers, 1)
		orDefault(&spec.Autoscaling.TargetCPUUtilizationPercentage, 50)
	}
	return nil
}

func orDefault[T comparable](field *T, fallback T) {
	var unset T
	if *field == unset {
		*field = fallback
	}
}

func serve(port int, certDir string) error {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "prestooperator.k8s.io", Version: "v1alpha1"}, &PrestoCluster{})
	// A manager that runs no controller never calls its API server.
	manager, err := ctrl.NewManager(&rest.Config{Host: "https://127.0.0.1:1"}, ctrl.Options{
		Scheme:        scheme,
		Metrics:       metrics.Options{BindAddress: "127.0.0.1:0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: port, CertDir: certDir}),
	})
	if err != nil {
		return err
	}
	if err := ctrl.NewWebhookManagedBy(manager, &PrestoCluster{}).WithDefaulter(defaulter{}).Complete(); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func main() {
	port := flag.Int("port", 9443, "the port to listen on")
	certDir := flag.String("cert-dir", "", "where tls.crt and tls.key are")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := serve(*port, *certDir); err != nil {
		log.Error(err, "cannot serve")
		os.Exit(1)
	}
}
