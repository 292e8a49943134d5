extends: ../../../cluster.yaml
join: token
package: {formats: [tar]}
hosts:
  node1:
