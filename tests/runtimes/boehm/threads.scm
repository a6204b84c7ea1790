;; Threads, weak tables, guardians and continuations. What it prints depends on no collection.
(use-modules (ice-9 threads))

(define (work seed)
  (let ((notes (make-weak-key-hash-table))
        (guardian (make-guardian)))
    (let loop ((i 0) (kept '()))
      (if (< i 600)
          (let ((key (list (number->string (expt seed (modulo i 40))) (make-vector 3 i))))
            (hashq-set! notes key (string-length (car key)))
            (guardian (string-append "guarded " (car key)))
            (let ((dead (guardian)))
              (when (and dead (not (string-prefix? "guarded " dead)))
                (error "damaged" dead)))
            (loop (call/cc (lambda (next) (next (+ i 1))))
                  (if (zero? (modulo i 10)) (cons key kept) kept)))
          (apply + (map (lambda (key) (hashq-ref notes key)) kept))))))

(display (map join-thread
              (map (lambda (seed) (call-with-new-thread (lambda () (work seed))))
                   '(7 11 13))))
(newline)
