# The broker's volume, which no provisioner would make here.
apiVersion: v1
kind: PersistentVolume
metadata: {name: store}
spec: {capacity: {storage: 20Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/store}}
